package testresult

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"pawl/internal/run"
	"pawl/internal/testenv"
)

const onePass = `<testsuite><testcase classname="C" name="é"/></testsuite>`

// readXML records a gate that writes one result file.
func readXML(t *testing.T, content string) outcome {
	t.Helper()
	p := newProject(t, map[string]string{"source": content})
	return p.record(run.Gate{Run: "cp source out.xml", Results: "*.xml"}, false)
}

func TestJUnit(t *testing.T) {
	readXML(t, `<?xml version="1.0"?><testsuites name="all" failures="2">
<testsuite name="outer" errors="1"><properties><property name="a"/></properties>
  <testsuite name="inner"><testcase name="nested"/></testsuite>
  <testcase classname="C" name="twice"/><testcase classname="C" name="twice"/>
  <testcase classname="C" name="fails"><failure message="1 != 2"><![CDATA[at <main>]]></failure>
    <system-out>said `+"\x1b"+`hello</system-out></testcase>
  <testcase classname="C" name="errs"><error>boom</error><skipped/></testcase>
  <testcase classname="C" name="skips"><skipped/></testcase>
  <testcase classname="C" name="retried"><flakyFailure><stackTrace>once</stackTrace></flakyFailure></testcase>
  <testcase classname="same" name="same" status="notrun"/>
  <testcase file="a.js" name="declared" status="fail"/>
</testsuite></testsuites>`).wantTests(statuses{
		"outer.inner.nested": Passed, "C.twice": Passed, "C.twice #2": Passed, "C.fails": Failed, "C.errs": Failed,
		"C.skips": Skipped, "C.retried": Passed, "same": Skipped, "a.js.declared": Failed,
	}).wantProblems().wantOutput("C.fails", "1 != 2\nat <main>", "hello").
		wantFailure("C.fails", Assertion, "1 != 2").wantFailure("C.errs", Assertion, "boom")
	readXML(t, `<testsuite><testcase name="a"><error message="C.added()" type="java.lang.NoSuchMethodError">
java.lang.NoSuchMethodError: C.added()
	at CTest.a(CTest.java:3)</error></testcase></testsuite>`).
		wantProblems().wantFailure("a", NotLoaded, `java.lang.NoSuchMethodError: C.added\(\)`)

	readXML(t, `<testsuite name="S" failures="1"><testcase name="a"/></testsuite>`).wantProblems("S counts failures")
	readXML(t, `<testsuite name="S"><error message="no database"/></testsuite>`).wantProblems("no database")
	readXML(t, `<testsuites/>`).wantTests(statuses{}).wantProblems()
}

func TestJUnitEncodings(t *testing.T) {
	declare := func(encoding string) string { return `<?xml version="1.0" encoding="` + encoding + `"?>` + "\r\n" }
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		encoded, err := unicode.UTF16(order, bom).NewEncoder().String(declare("UTF-16") + onePass)
		testenv.Must(t, err)
		return encoded
	}
	for name, content := range map[string]string{
		"BOM":               "\uFEFF" + declare("UTF-8") + onePass,
		"Latin-1":           declare("ISO-8859-1") + strings.ReplaceAll(onePass, "é", "\xe9"),
		"UTF-16":            utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 big-endian": utf16(unicode.BigEndian, unicode.IgnoreBOM),
		"false UTF-16":      declare("utf-16") + onePass,
	} {
		t.Run(name, func(t *testing.T) { readXML(t, content).wantTests(statuses{"C.é": Passed}) })
	}
}

func TestBrokenJUnit(t *testing.T) {
	for content, cause := range map[string]string{
		"":                                 "no XML element",
		"all tests passed":                 "text outside",
		onePass[:len(onePass)-5]:           "unexpected EOF",
		"<testsuite><testcase name='a'/>":  "unexpected EOF",
		"<testsuite></testsuites>":         "closed by",
		onePass + "</testsuite>":           "unexpected end element",
		"<html><body/></html>":             "not JUnit XML",
		"<testsuite>&bomb;</testsuite>":    "entity",
		strings.Repeat("<testsuite>", 101): "limit of 100",
	} {
		readXML(t, content).wantUnreadable("out.xml", cause)
	}
}

func TestResultsGlob(t *testing.T) {
	p := newProject(t, map[string]string{"source": onePass, "out/committed.xml": `<testsuite name="old" failures="1"/>`})
	gate := func(command, glob string) outcome { return p.record(run.Gate{Run: command, Results: glob}, true) }
	gate("true", "out/*.xml").wantNothing()
	got := gate("cp source out/a.xml; echo '<summary/>' >out/b.xml", "out/*.xml").wantTests(statuses{"C.é": Passed})
	if got.wantProblems(); got.report.Tolerated {
		t.Error("Tolerated = true for an unknown runner")
	}
	gate("true", "out/*.xml").wantNothing()
	gate("mkdir out/deep; cp source out/deep/a.xml", "out").wantTests(statuses{"C.é": Passed})
	gate("mkdir node_modules; cp source node_modules/a.xml", "**/*.xml").wantNothing()

	p.write("fails", `<testsuite><testcase classname="C" name="é"><failure/></testcase></testsuite>`)
	gate("cp source 1.xml; cp fails 2.xml; cp source 3.xml", "*.xml").wantTests(statuses{"C.é": Failed})
}

func TestHostileFiles(t *testing.T) {
	outside := testenv.Dir(t, map[string]string{"a.xml": onePass, "runs/go.1/exit": "0"})
	gate := func(command, glob string) outcome {
		p := newProject(t, nil)
		p.env = append(p.env, "OUTSIDE="+outside, "SCRATCH="+p.scratch)
		return p.record(run.Gate{Run: command, Results: glob}, false)
	}
	gate(`ln -s "$OUTSIDE/a.xml" a.xml`, "*.xml").wantUnreadable("a.xml", "escapes")
	gate(`ln -s "$OUTSIDE" out`, "out/*.xml").wantNothing()
	gate("mkfifo a.xml", "*.xml").wantUnreadable("a.xml", "not a regular file")
	gate("mkfifo out", "out/*.xml").wantNothing()
	gate(fmt.Sprintf("dd if=/dev/null of=a.xml bs=1 seek=%d", maxFileSize+1), "*.xml").wantUnreadable("a.xml", "256 MiB")
	gate(`rm -r "$SCRATCH"; ln -s "$OUTSIDE" "$SCRATCH"`, "").wantUnreadable("replaced")
	gate(`rm -r "$SCRATCH"; mkfifo "$SCRATCH"`, "").wantUnreadable("removed")
	gate(`mkdir "$SCRATCH/runs/go.1"; mkfifo "$SCRATCH/runs/go.1/events"`, "").wantUnreadable("go test", "regular")
}

func TestOutputIsBounded(t *testing.T) {
	var content strings.Builder
	for i := range 400 {
		fmt.Fprintf(&content, `<testcase name="%d"><failure>%s</failure></testcase>`, i, strings.Repeat("x", 5000))
	}
	got := readXML(t, "<testsuite>"+content.String()+"</testsuite>").wantProblems()
	total := 0
	for _, test := range got.report.Tests {
		if total += len(test.Output); len(test.Output) > maxOutputSize+100 {
			t.Fatalf("the output of %s has %d bytes", test.Name, len(test.Output))
		}
	}
	if len(got.report.Tests) != 400 || total == 0 || total > maxTotalOutput {
		t.Errorf("got %d tests with %d bytes of output", len(got.report.Tests), total)
	}
}

func TestNoRunner(t *testing.T) {
	p := newProject(t, nil)
	p.wantInvisible("echo out; echo err >&2; exit 3").wantNothing()
	if left, err := filepath.Glob(filepath.Join(p.tree, "*")); err != nil || len(left) > 0 {
		t.Errorf("the checkout has %q, %v", left, err)
	}
}

func FuzzJUnit(f *testing.F) {
	f.Add([]byte(onePass))
	f.Add([]byte(`<testsuites errors="1"><testsuite><testcase name="a #2"/><testcase name="a"><error/></testcase>` +
		`<testcase name="a"><testcase name="b"/></testcase></testsuite></testsuites>`))
	f.Add([]byte("\xff\xfe<\x00a\x00/\x00>\x00"))
	f.Fuzz(func(t *testing.T, content []byte) {
		in := newReader(Config{Tree: os.TempDir()}, nil).newInvocation()
		err := parseJUnit(bytes.NewReader(content), in, func(c junitCase) { in.add(c.test()) })
		if got := len(merge([]*invocation{in}, false).Tests); err == nil && got != len(in.tests) {
			t.Errorf("%d tests have only %d names", len(in.tests), got)
		}
	})
}
