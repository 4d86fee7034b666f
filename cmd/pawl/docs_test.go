package main

import (
	"cmp"
	"encoding/json"
	"errors"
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

// These tests read the manual itself. CONTRIBUTING.md says how to write an example for them.

const checkout = "../../"

type page struct {
	name           string
	anchors, links []string
	// spans are the pieces of code within sentences and tables.
	spans  []string
	blocks []block
}

// block is a fenced one. Its label is all that follows the fence, and at its file and line.
type block struct{ at, heading, label, text string }

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

func readPage(tb testing.TB, name string) page {
	tb.Helper()
	source, err := os.ReadFile(checkout + name)
	testenv.Must(tb, err)
	p, heading := page{name: name}, ""
	testenv.Must(tb, ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			heading = string(node.Lines().Value(source))
			p.anchors = append(p.anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.CodeSpan:
			p.spans = append(p.spans, string(node.FirstChild().(*ast.Text).Value(source)))
		case *ast.FencedCodeBlock:
			b := block{at: fmt.Sprintf("%s:%d", name, 1+strings.Count(string(source[:node.Pos()]), "\n")), heading: heading, text: string(node.Lines().Value(source))}
			if node.Info != nil {
				b.label = string(node.Info.Value(source))
			}
			p.blocks = append(p.blocks, b)
		}
		return ast.WalkContinue, nil
	}))
	return p
}

func manual(t *testing.T) (pages []page) {
	t.Helper()
	names, err := doublestar.Glob(os.DirFS(checkout), "{*.md,docs/**/*.md,cmd/pawl/testdata/README.md}", doublestar.WithFailOnPatternNotExist())
	testenv.Must(t, err)
	for _, name := range names {
		pages = append(pages, readPage(t, name))
	}
	return pages
}

func TestManualLinksResolve(t *testing.T) {
	pages, listed := manual(t), map[string]bool{"docs/README.md": true}
	for _, p := range pages {
		for _, link := range p.links {
			to, err := url.Parse(link)
			if testenv.Must(t, err); to.IsAbs() {
				continue
			}
			name := path.Join(path.Dir(p.name), cmp.Or(to.Path, path.Base(p.name)))
			listed[name] = listed[name] || p.name == "docs/README.md"
			hasAnchor := func(p page) bool { return p.name == name && slices.Contains(p.anchors, to.Fragment) }
			if _, err := os.Stat(checkout + name); err != nil || to.Fragment != "" && !slices.ContainsFunc(pages, hasAnchor) {
				t.Errorf("%s: the link to %s leads nowhere", p.name, link)
			}
		}
	}
	for _, p := range pages {
		if strings.HasPrefix(p.name, "docs/") && !listed[p.name] {
			t.Errorf("docs/README.md does not list %s", p.name)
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

// loadExample has Pawl read a block as what its label says that it is.
func loadExample(t *testing.T, b block) (err error) {
	t.Helper()
	saved := func(name, content string) string { return testenv.Dir(t, map[string]string{name: content}) }
	switch b.label {
	case "yaml user":
		_, err = config.LoadUser(saved("config.yaml", b.text))
	case "yaml repo":
		_, err = config.LoadRepo(saved(".pawl/config.yaml", b.text))
	case "yaml loop":
		_, err = config.LoadLoop(saved(".pawl/loops/example.md", "---\nlevel: L2\nbudget: {run: 1}\n"+b.text+"---\nWork."), "example")
	case "markdown loop":
		_, err = config.LoadLoop(saved(".pawl/loops/example.md", b.text), "example")
	case "markdown spec":
		_, err = config.LoadGoal(filepath.Join(saved("spec.md", b.text), "spec.md"), "spec.md")
	case "markdown case":
		_, err = config.LoadCases(saved(".pawl/evals/example/case.md", b.text), "example")
	case "json":
		err = json.Unmarshal([]byte(b.text), new(json.RawMessage))
	case "go":
		program, readErr := os.ReadFile(checkout + "examples/supervisor/main.go")
		err = errors.Join(readErr, excerpt(b.text, string(program)))
	case "sh", "text", "":
	default:
		err = fmt.Errorf("no test reads a block with the label %q: CONTRIBUTING.md lists the labels", b.label)
	}
	return err
}

// excerpt checks that the lines of part are in whole, in order. Spacing is free, and … stands for anything.
func excerpt(part, whole string) error {
	rest := whole
	for line := range strings.Lines(part) {
		pattern := strings.NewReplacer(" ", `\s+`, "…", ".*").Replace(regexp.QuoteMeta(strings.Join(strings.Fields(line), " ")))
		found := regexp.MustCompile(pattern).FindStringIndex(rest)
		if found == nil {
			return fmt.Errorf("%q is missing, or out of order, in:\n%s", strings.TrimSpace(line), whole)
		}
		rest = rest[found[1]:]
	}
	return nil
}

func TestManualNamesRealCommandsAndFlags(t *testing.T) {
	helps := map[string]string{}
	check := func(at, script string) {
		for _, args := range usesOfPawl(t, at, script) {
			if _, asked := helps[args[0]]; !asked {
				cmd := exec.CommandContext(t.Context(), "pawl", args[0], "--help")
				cmd.Env = testenv.Env()
				help, err := cmd.CombinedOutput()
				if helps[args[0]] = string(help); err != nil {
					t.Errorf("%s: %s", at, help)
				}
			}
			for _, arg := range args {
				if flag, _, _ := strings.Cut(arg, "="); strings.HasPrefix(flag, "-") && !regexp.MustCompile(`(?m)^ +(-\w, )?`+regexp.QuoteMeta(flag)+`[ ,]`).MatchString(helps[args[0]]) {
					t.Errorf("%s: pawl %s has no flag %s", at, args[0], flag)
				}
			}
		}
	}
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			if b.label == "sh" {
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

// usesOfPawl returns the arguments of each use in a shell script. One that is not a plain word is empty.
func usesOfPawl(t *testing.T, at, script string) (uses [][]string) {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(strings.ReplaceAll(script, "go run ./cmd/pawl ", "pawl ")), at)
	testenv.Must(t, err)
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 1 && path.Base(call.Args[0].Lit()) == "pawl" {
			var args []string
			for _, word := range call.Args[1:] {
				args = append(args, word.Lit())
			}
			uses = append(uses, args)
		}
	}
	return uses
}

// practice is the page that every guide starts from.
const practice = "docs/guides/practice.md"

// TestManualGuides types each guide. Its script plays the model, and the people on the forge.
func TestManualGuides(t *testing.T) {
	for _, p := range manual(t) {
		if name, ok := strings.CutPrefix(p.name, "docs/guides/"); ok && p.name != practice {
			if _, err := os.Stat("testdata/guides/" + strings.TrimSuffix(name, ".md") + ".txtar"); err != nil {
				t.Errorf("%s has no script: %v", p.name, err)
			}
		}
	}
	runScripts(t, "testdata/guides", func(env *testscript.Env, w *world) {
		tb := env.T().(testing.TB)
		w.site = forgetest.GitHub(tb)
		testenv.Sh(tb, env.Getenv("PAWL_HOME"), fmt.Sprintf(`echo 'forges: {%q: {kind: github, token_env: FORGE_TOKEN}}' >> config.yaml`, strings.TrimPrefix(w.site.URL, "http://")))
		env.Vars = append(env.Vars, "FORGE_TOKEN="+w.site.Token, "ADDRESS="+w.site.RemoteWithToken())
		w.guide = slices.Concat(readPage(tb, practice).blocks, readPage(tb, "docs/guides/"+path.Base(tb.Name())+".md").blocks)
		env.Defer(func() {
			if len(w.guide) > 0 && !tb.Failed() && !tb.Skipped() {
				tb.Errorf("%s: the script does not follow %q", w.guide[0].at, w.guide[0].heading)
			}
		})
	})
}

var (
	placeholder = regexp.MustCompile(`\b(RUN|BRANCH|ADDRESS)\b`)
	exitComment = regexp.MustCompile(`(?m)^(.*?) +# exits (\d+)$`)
)

// follow types the blocks under the guide's next heading, and checks the output that the guide shows.
func (w *world) follow(ts *testscript.TestScript, _ bool, args []string) {
	if len(w.guide) == 0 || w.guide[0].heading != args[0] {
		ts.Fatalf("%q is not the guide's next section", args[0])
	}
	w.play(ts, false, nil)
	var output string
	for ; len(w.guide) > 0 && w.guide[0].heading == args[0]; w.guide = w.guide[1:] {
		var err error
		switch b := w.guide[0]; b.label {
		case "sh":
			output, err = typeIn(ts, b.text)
		case "text":
			err = excerpt(b.text, output)
		default:
			err = errors.New("a guide has only what to type, as sh, and what that prints, as text")
		}
		if err != nil {
			ts.Fatalf("%s: %v", w.guide[0].at, err)
		}
	}
}

// typeIn runs commands as a reader would, who stays in the folder that they leave, and notes the newest run.
func typeIn(ts *testscript.TestScript, commands string) (output string, err error) {
	commands = placeholder.ReplaceAllString(commands, `$$$1`)
	commands = exitComment.ReplaceAllString(commands, `code=0; $1 || code=$$?; [ $$code = $2 ]`)
	err = ts.Exec("sh", "-ec", "exec 2>&1\n"+commands+`printf %s "$PWD" > "$WORK/pwd"; pawl runs --json > "$WORK/runs"`)
	if err != nil {
		return "", err
	}
	work := ts.Getenv("WORK")
	newest := gjson.Get(ts.ReadFile(work+"/runs"), "0")
	ts.Setenv("RUN", newest.Get("id").Str)
	ts.Setenv("BRANCH", newest.Get("branch").Str)
	return ts.ReadFile("stdout"), ts.Chdir(ts.ReadFile(work + "/pwd"))
}
