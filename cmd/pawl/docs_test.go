package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"mvdan.cc/sh/v3/syntax"

	"pawl/internal/config"
	"pawl/internal/forge/forgetest"
	"pawl/internal/testenv"
)

// The tests in this file check the manual against the program. CONTRIBUTING.md explains how to write an example so
// that these tests check it.

const (
	// checkout is the root of the repository, relative to this package.
	checkout = "../../"
	// contentsPage must link to every other page under docs/.
	contentsPage = "docs/README.md"
	// practicePage creates the repository that every guide starts from.
	practicePage = "docs/guides/practice.md"
)

// A page is a parsed Markdown file.
type page struct {
	// name is the file's path from the root of the repository.
	name    string
	anchors []string
	links   []string
	// spans are the pieces of inline code.
	spans  []string
	blocks []block
}

// A block is a fenced code block.
type block struct {
	// at is the block's file and line.
	at string
	// heading is the nearest heading above the block.
	heading string
	// label is the text after the opening fence, such as "yaml user".
	label string
	text  string
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

// anchorFor returns the URL fragment that GitHub gives to a heading.
func anchorFor(heading string) string {
	return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

func readPage(tb testing.TB, name string) page {
	tb.Helper()
	source, err := os.ReadFile(checkout + name)
	testenv.Must(tb, err)

	p := page{name: name}
	var heading string
	visit := func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			heading = string(node.Lines().Value(source))
			p.anchors = append(p.anchors, anchorFor(heading))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.CodeSpan:
			p.spans = append(p.spans, string(node.FirstChild().(*ast.Text).Value(source)))
		case *ast.FencedCodeBlock:
			line := 1 + strings.Count(string(source[:node.Pos()]), "\n")
			b := block{at: fmt.Sprintf("%s:%d", name, line), heading: heading, text: string(node.Lines().Value(source))}
			if node.Info != nil {
				b.label = string(node.Info.Value(source))
			}
			p.blocks = append(p.blocks, b)
		}
		return ast.WalkContinue, nil
	}
	testenv.Must(tb, ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), visit))
	return p
}

// manual returns every page that these tests check.
func manual(t *testing.T) []page {
	t.Helper()
	const pattern = "{*.md,docs/**/*.md,cmd/pawl/testdata/README.md}"
	names, err := doublestar.Glob(os.DirFS(checkout), pattern, doublestar.WithFailOnPatternNotExist())
	testenv.Must(t, err)
	pages := make([]page, 0, len(names))
	for _, name := range names {
		pages = append(pages, readPage(t, name))
	}
	return pages
}

func TestManualLinksResolve(t *testing.T) {
	pages := manual(t)
	anchors := map[string][]string{}
	for _, p := range pages {
		anchors[p.name] = p.anchors
	}

	inContents := map[string]bool{contentsPage: true}
	for _, p := range pages {
		for _, link := range p.links {
			to, err := url.Parse(link)
			testenv.Must(t, err)
			if to.IsAbs() {
				continue
			}
			target := path.Join(path.Dir(p.name), cmp.Or(to.Path, path.Base(p.name)))
			if p.name == contentsPage {
				inContents[target] = true
			}
			if _, err := os.Stat(checkout + target); err != nil {
				t.Errorf("%s: the link to %s names a file that does not exist", p.name, link)
			} else if to.Fragment != "" && !slices.Contains(anchors[target], to.Fragment) {
				t.Errorf("%s: the link to %s names a heading that does not exist", p.name, link)
			}
		}
	}
	for _, p := range pages {
		if strings.HasPrefix(p.name, "docs/") && !inContents[p.name] {
			t.Errorf("%s does not list %s", contentsPage, p.name)
		}
	}
}

func TestManualExamplesLoad(t *testing.T) {
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			if err := loadExample(t, b); err != nil {
				t.Errorf("%s: %v", b.at, err)
			}
		}
	}
}

// loadExample loads a block as the kind of file that its label specifies.
func loadExample(t *testing.T, b block) (err error) {
	t.Helper()
	dirWith := func(name, content string) string { return testenv.Dir(t, map[string]string{name: content}) }
	switch b.label {
	case "yaml user":
		_, err = config.LoadUser(dirWith("config.yaml", b.text))
	case "yaml repo":
		_, err = config.LoadRepo(dirWith(".pawl/config.yaml", b.text))
	case "yaml loop":
		loop := "---\nlevel: L2\nbudget: {run: 1}\n" + b.text + "---\nWork."
		_, err = config.LoadLoop(dirWith(".pawl/loops/example.md", loop), "example")
	case "markdown loop":
		_, err = config.LoadLoop(dirWith(".pawl/loops/example.md", b.text), "example")
	case "markdown spec":
		_, err = config.LoadGoal(filepath.Join(dirWith("spec.md", b.text), "spec.md"), "spec.md")
	case "markdown case":
		_, err = config.LoadCases(dirWith(".pawl/evals/example/case.md", b.text), "example")
	case "json":
		err = json.Unmarshal([]byte(b.text), new(json.RawMessage))
	case "go":
		program, readErr := os.ReadFile(checkout + "examples/supervisor/main.go")
		testenv.Must(t, readErr)
		err = checkExcerpt(b.text, string(program))
	case "sh", "sh norun", "text", "":
		// There is nothing to load. Other tests check the commands and their output.
	default:
		err = fmt.Errorf("no test checks a block with the label %q: CONTRIBUTING.md lists the labels", b.label)
	}
	return err
}

// checkExcerpt checks that the lines of excerpt appear in full, in the same order. The amount of white space does not
// matter, and … matches any text within a line.
func checkExcerpt(excerpt, full string) error {
	wildcards := strings.NewReplacer(" ", `\s+`, "…", ".*")
	rest := full
	for line := range strings.Lines(excerpt) {
		pattern := wildcards.Replace(regexp.QuoteMeta(strings.Join(strings.Fields(line), " ")))
		found := regexp.MustCompile(pattern).FindStringIndex(rest)
		if found == nil {
			return fmt.Errorf("%q is missing, or out of order, in:\n%s", strings.TrimSpace(line), full)
		}
		rest = rest[found[1]:]
	}
	return nil
}

func TestManualNamesRealCommandsAndFlags(t *testing.T) {
	helps := map[string]string{}
	helpFor := func(at, command string) string {
		if help, ok := helps[command]; ok {
			return help
		}
		cmd := exec.CommandContext(t.Context(), "pawl", append(strings.Fields(command), "--help")...)
		cmd.Env = testenv.Env()
		help, err := cmd.CombinedOutput()
		if err != nil {
			t.Errorf("%s: %s", at, help)
		}
		helps[command] = string(help)
		return string(help)
	}
	check := func(at, script string) {
		for _, args := range usesOfPawl(t, at, script) {
			if args[0] == "bench" && len(args) > 1 {
				args = append([]string{"bench " + args[1]}, args[2:]...) // Each of its subcommands has its own flags.
			}
			help := helpFor(at, args[0])
			for _, arg := range args {
				flag, _, _ := strings.Cut(arg, "=")
				if strings.HasPrefix(flag, "-") && !helpListsFlag(help, flag) {
					t.Errorf("%s: pawl %s has no flag %s", at, args[0], flag)
				}
			}
		}
	}

	for _, p := range manual(t) {
		for _, b := range p.blocks {
			if b.label == "sh" || b.label == "sh norun" {
				check(b.at, b.text)
			}
		}
		for _, span := range p.spans {
			if strings.HasPrefix(span, "pawl ") && span != "pawl …" {
				check(p.name, span)
			}
		}
	}
}

func helpListsFlag(help, flag string) bool {
	return regexp.MustCompile(`(?m)^ +(-\w, )?` + regexp.QuoteMeta(flag) + `[ ,]`).MatchString(help)
}

// usesOfPawl returns the arguments of each pawl command in a shell script. An argument that is not a literal word,
// such as a quoted string, is returned as "".
func usesOfPawl(t *testing.T, at, script string) (uses [][]string) {
	t.Helper()
	script = strings.ReplaceAll(script, "go run ./cmd/pawl ", "pawl ")
	file, err := syntax.NewParser().Parse(strings.NewReader(script), at)
	testenv.Must(t, err)
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) < 2 || path.Base(call.Args[0].Lit()) != "pawl" {
			continue
		}
		var args []string
		for _, word := range call.Args[1:] {
			args = append(args, word.Lit())
		}
		uses = append(uses, args)
	}
	return uses
}

// session returns the blocks of a guide that a test runs: the commands to type, and the output that they print.
func (p page) session() []block {
	return slices.DeleteFunc(slices.Clone(p.blocks), func(b block) bool { return b.label != "sh" && b.label != "text" })
}

// TestManualGuides runs the commands in each guide. The script of the same name plays the model and the maintainers.
func TestManualGuides(t *testing.T) {
	for _, p := range manual(t) {
		name, isGuide := strings.CutPrefix(p.name, "docs/guides/")
		if !isGuide || p.name == practicePage || len(p.session()) == 0 {
			continue
		}
		if _, err := os.Stat("testdata/guides/" + strings.TrimSuffix(name, ".md") + ".txtar"); err != nil {
			t.Errorf("%s has sh or text blocks, but no script runs them: %v", p.name, err)
		}
	}

	runScripts(t, "testdata/guides", func(env *testscript.Env, w *world) {
		tb := env.T().(testing.TB)
		w.site = forgetest.GitHub(tb)
		host := strings.TrimPrefix(w.site.URL, "http://")
		addForge := fmt.Sprintf(`echo 'forges: {%q: {kind: github, token_env: FORGE_TOKEN}}' >> config.yaml`, host)
		testenv.Sh(tb, env.Getenv("PAWL_HOME"), addForge)
		env.Vars = append(env.Vars, "FORGE_TOKEN="+w.site.Token, "URL="+w.site.RemoteWithToken())

		guide := readPage(tb, "docs/guides/"+path.Base(tb.Name())+".md")
		w.guide = slices.Concat(readPage(tb, practicePage).session(), guide.session())
		env.Defer(func() {
			if len(w.guide) > 0 && !tb.Failed() && !tb.Skipped() {
				tb.Errorf("%s: the script does not follow %q", w.guide[0].at, w.guide[0].heading)
			}
		})
	})
}

var (
	// placeholder matches the words that a guide asks the reader to replace.
	placeholder = regexp.MustCompile(`\b(RUN|BRANCH|URL)\b`)
	// exitComment matches a command that is expected to fail, and captures the command and its exit code.
	exitComment = regexp.MustCompile(`(?m)^(.*?) +# exits (\d+)$`)
)

// follow runs the commands under the guide's next heading, and checks the output that the guide shows for them.
func (w *world) follow(ts *testscript.TestScript, _ bool, args []string) {
	heading := args[0]
	if len(w.guide) == 0 || w.guide[0].heading != heading {
		ts.Fatalf("%q is not the guide's next section", heading)
	}
	w.play(ts, false, nil)

	var output string
	for len(w.guide) > 0 && w.guide[0].heading == heading {
		b := w.guide[0]
		var err error
		if b.label == "sh" {
			output, err = runGuideCommands(ts, b.text)
		} else {
			err = checkExcerpt(b.text, output)
		}
		if err != nil {
			ts.Fatalf("%s: %v", b.at, err)
		}
		w.guide = w.guide[1:]
	}
}

// runGuideCommands runs one block of commands as a reader would. The next block starts in the directory where this
// block ends, and its RUN and BRANCH refer to the newest run.
func runGuideCommands(ts *testscript.TestScript, commands string) (output string, err error) {
	commands = placeholder.ReplaceAllString(commands, `$$$1`)
	commands = exitComment.ReplaceAllString(commands, `code=0; $1 || code=$$?; [ $$code = $2 ]`)
	const saveState = `printf %s "$PWD" > "$WORK/pwd"; pawl runs --json > "$WORK/runs"`
	if err := ts.Exec("sh", "-ec", "exec 2>&1\n"+commands+saveState); err != nil {
		return "", err
	}
	work := ts.Getenv("WORK")
	newest := gjson.Get(ts.ReadFile(work+"/runs"), "0")
	ts.Setenv("RUN", newest.Get("id").Str)
	ts.Setenv("BRANCH", newest.Get("branch").Str)
	return ts.ReadFile("stdout"), ts.Chdir(ts.ReadFile(work + "/pwd"))
}
