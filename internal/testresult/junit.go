package testresult

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"pawl/internal/text"
)

// errNotJUnit means that a file is XML of another kind, such as the summary that Failsafe writes beside its results.
var errNotJUnit = errors.New("the file is not JUnit XML: its root element must be testsuites or testsuite")

// junitCase is one testcase element.
type junitCase struct {
	// group is the test's class, file or suite.
	group, name string
	status      Status
	// message is set for a test that has failed or was skipped, and output for one that has failed.
	message, output string
}

// test returns the result, under a name that holds the group.
func (c junitCase) test() Test {
	test := Test{Name: c.name, Status: c.status, Message: c.message, Output: c.output}
	if c.group != "" && c.group != c.name {
		test.Name = c.group + "." + c.name
	}
	return test
}

// junitSuite is a testsuite or testsuites element that has not ended yet.
type junitSuite struct {
	name string
	// claimsFailures is true if the suite's own counts say that something failed.
	claimsFailures bool
	// failuresBefore is how many failures the file had shown when the suite began.
	failuresBefore int
}

// junitParser reads one JUnit XML file. The format has no specification, so the parser takes what tools write.
type junitParser struct {
	decoder  *xml.Decoder
	in       *invocation
	handle   func(junitCase)
	suites   []junitSuite
	failures int
}

// parseJUnit calls handle with each test in a JUnit XML file, and records the file's problems in an invocation.
func parseJUnit(input io.Reader, in *invocation, handle func(junitCase)) error {
	p := &junitParser{decoder: xml.NewDecoder(decodeXML(input)), in: in, handle: handle}
	// decodeXML has converted the input already.
	p.decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	hasRoot := false
	for in.reader.tests <= maxTests {
		token, err := p.decoder.Token()
		switch {
		case errors.Is(err, io.EOF) && hasRoot:
			return nil
		case errors.Is(err, io.EOF):
			return errors.New("the file has no XML element")
		case err != nil:
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			err = p.start(token, hasRoot)
			hasRoot = true
		case xml.EndElement:
			p.endSuite()
		case xml.CharData:
			if len(p.suites) == 0 && len(bytes.TrimSpace(token)) > 0 {
				err = errors.New("the file has text outside its XML elements")
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// start handles an element outside a test. It reads the whole element, unless that is a suite.
func (p *junitParser) start(element xml.StartElement, hasRoot bool) error {
	switch kind := element.Name.Local; {
	case kind == "testsuite", kind == "testsuites":
		if len(p.suites) == maxDepth {
			return errTooDeep
		}
		suite := junitSuite{failuresBefore: p.failures}
		suite.claimsFailures = count(element, "failures") > 0 || count(element, "errors") > 0
		if kind == "testsuite" {
			suite.name = attribute(element, "name")
		}
		p.suites = append(p.suites, suite)
		return nil
	case !hasRoot:
		return cmp.Or(p.copyText(io.Discard), errNotJUnit)
	case kind == "testcase":
		return p.testCase(element, 0)
	case kind == "error", kind == "failure":
		message := text.NewHeadTailBuffer(maxOutputSize)
		err := p.copyText(message)
		p.failures++
		p.in.problemf(Other, "%s failed outside its tests: %s", p.suiteTitle(),
			cmp.Or(attribute(element, "message"), text.FirstLine(message.String(), maxMessageSize)))
		return err
	default:
		return p.copyText(io.Discard)
	}
}

var errTooDeep = fmt.Errorf("the elements are nested deeper than the limit of %d", maxDepth)

func (p *junitParser) endSuite() {
	if suite := p.suites[len(p.suites)-1]; suite.claimsFailures && p.failures == suite.failuresBefore {
		p.failures++
		p.in.problemf(Other, "%s counts failures that none of its tests shows", p.suiteTitle())
	}
	p.suites = p.suites[:len(p.suites)-1]
}

func (p *junitParser) suiteTitle() string {
	if name := p.suitePath(); name != "" {
		return "The suite " + name
	}
	return "A suite"
}

// suitePath returns the names of the open suites, outermost first.
func (p *junitParser) suitePath() string {
	var path string
	for _, suite := range p.suites {
		if path != "" && suite.name != "" {
			path += "."
		}
		path += suite.name[:min(len(suite.name), maxNameSize)]
	}
	return path
}

// testCase reads a testcase element to its end.
func (p *junitParser) testCase(element xml.StartElement, depth int) error {
	if depth == maxDepth {
		return errTooDeep
	}
	test := junitCase{name: attribute(element, "name"), status: declaredStatus(element)}
	if test.group = cmp.Or(attribute(element, "classname"), attribute(element, "file")); test.group == "" {
		test.group = p.suitePath()
	}
	output := text.NewHeadTailBuffer(maxOutputSize)
	for {
		token, err := p.decoder.Token()
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			if token.Name.Local == "testcase" {
				err = p.testCase(token, depth+1)
			} else {
				err = p.detail(token, &test, output)
			}
			if err != nil {
				return err
			}
		case xml.EndElement:
			if test.status == Failed {
				p.failures++
				test.output = output.String()
			}
			p.handle(test)
			return nil
		}
	}
}

// detail reads an element inside a test.
func (p *junitParser) detail(element xml.StartElement, test *junitCase, output io.Writer) error {
	switch element.Name.Local {
	case "failure", "error":
		body := text.NewHeadTailBuffer(maxOutputSize)
		err := p.copyText(body)
		detail := strings.Trim(body.String(), "\n")
		if test.status != Failed || test.message == "" {
			test.status, test.message = Failed, failureMessage(element, detail)
		}
		if message := attribute(element, "message"); !strings.Contains(detail, message) {
			detail = strings.TrimSpace(message + "\n" + detail)
		}
		fmt.Fprintln(output, detail)
		return err
	case "skipped":
		if test.status != Failed {
			test.status, test.message = Skipped, attribute(element, "message")
		}
	case "flakyFailure", "flakyError":
		// The runner's own retry has passed, but some versions of Surefire count the failure in the suite.
		p.failures++
	case "system-out", "system-err":
		return p.copyText(output)
	}
	return p.copyText(io.Discard)
}

// failureMessage returns the message of a failure or error element. Tools for the JVM give the exception's class apart
// from its message, and only the class tells a missing name from a failed assertion.
func failureMessage(element xml.StartElement, body string) string {
	message, class := attribute(element, "message"), attribute(element, "type")
	if message == "" || class != "" && strings.HasPrefix(body, class) {
		return beforeStack(body)
	}
	return message
}

// copyText reads the current element to its end, and writes its text to w.
func (p *junitParser) copyText(w io.Writer) error {
	for depth := 1; depth > 0; {
		token, err := p.decoder.Token()
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			if depth++; depth > maxDepth {
				return errTooDeep
			}
		case xml.EndElement:
			depth--
		case xml.CharData:
			if _, err := w.Write(token); err != nil {
				return err
			}
		}
	}
	return nil
}

// declaredStatus returns the status that a test's attributes give, as CTest and GoogleTest write them.
func declaredStatus(element xml.StartElement) Status {
	status := Passed
	for _, name := range []string{"status", "result"} {
		switch strings.ToLower(attribute(element, name)) {
		case "fail", "failed", "failure", "error":
			return Failed
		case "notrun", "disabled", "skip", "skipped", "suppressed", "ignored", "pending":
			status = Skipped
		}
	}
	return status
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}

// count returns a numeric attribute, or zero if there is none.
func count(element xml.StartElement, name string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(attribute(element, name)))
	return n
}

var latinDeclaration = lazyRegexp(
	`(?i)^\s*<\?xml[^>]*encoding\s*=\s*["'](iso[-_]?8859-1|latin-?1|(windows-|cp)1252)["']`)

// decodeXML converts an XML file to UTF-8. The first bytes count for more than the declaration, because tools declare
// UTF-16 and write UTF-8. Characters that XML forbids are replaced, because tools copy them from the tests' output.
func decodeXML(input io.Reader) io.Reader {
	buffered := bufio.NewReader(input)
	head, _ := buffered.Peek(200) // A later read reports the error.
	var decoder transform.Transformer = transform.Nop
	switch {
	case bytes.HasPrefix(head, []byte("<\x00")):
		decoder = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case bytes.HasPrefix(head, []byte("\x00<")):
		decoder = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case latinDeclaration().Match(head):
		decoder = charmap.Windows1252.NewDecoder()
	}
	allowed := runes.Map(func(r rune) rune {
		if r < ' ' && r != '\n' && r != '\r' && r != '\t' || r == 0xFFFE || r == 0xFFFF {
			return '\uFFFD'
		}
		return r
	})
	return transform.NewReader(buffered, transform.Chain(unicode.BOMOverride(decoder), allowed))
}
