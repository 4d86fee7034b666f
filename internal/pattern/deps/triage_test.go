package deps

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// weeks runs the sweeps of one loop, each a week after the last.
type weeks struct {
	*fixture
	t     *testing.T
	env   testEnv
	files repo
	// digest is that of the last scan.
	digest string
}

func newWeeks(t *testing.T, published string, files ...repo) *weeks {
	t.Helper()
	w := &weeks{fixture: newFixture(t, published), t: t, files: repo{}}
	for _, some := range files {
		maps.Copy(w.files, some)
	}
	w.sweep.HasAgent, w.env = true, newEnv(t, w.files)
	return w
}

func (w *weeks) write(name, content string) {
	w.files[name] = content
	w.env = w.env.at(w.t, w.files)
}

var askedName = regexp.MustCompile(`(?m)^\[\d+\] \w+ in [^:]+: (\S+)`)

// next checks which packages the next sweep asks about, gives it the agent's answer, and returns its report.
// asked is "unchanged" if the loop would skip the findings.
func (w *weeks) next(asked, answer string) pattern.Report {
	w.t.Helper()
	w.sweep.Now = w.sweep.Now.AddDate(0, 0, 7)
	found, err := w.sweep.Scan(w.t.Context(), w.env)
	testenv.Must(w.t, err)
	var names []string
	for _, match := range askedName.FindAllStringSubmatch(found.Text, -1) {
		names = append(names, match[1])
	}
	if found.Digest == w.digest {
		names = []string{"unchanged"}
	}
	if w.digest = found.Digest; strings.Join(names, " ") != asked {
		w.t.Fatalf("asked about %v, want %q:\n%s", names, asked, found.Text)
	}
	scanned := run.Scanned{Findings: found.Text, Data: found.Data}
	result := pattern.Result{Scanned: scanned, AgentReport: answer, Files: w.files.files()}
	var report pattern.Report
	for range 2 { // A delivery may be repeated.
		report, err = w.sweep.Report(w.t.Context(), w.env, result)
		testenv.Must(w.t, err)
	}
	return report
}

// inOrder checks that a report has some texts, in order.
func inOrder(t *testing.T, report pattern.Report, texts ...string) {
	t.Helper()
	rest := report.Text
	for _, want := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or too early in:\n%s", want, report.Text)
		}
	}
}

const threeFlaws = `
npm tool 1.0.1
npm idle 1.0.1
npm merge 1.0.1
osv T-1 npm/tool fixed=1.0.1 severity=CRITICAL
osv I-1 npm/idle fixed=1.0.1 severity=HIGH
osv M-1 npm/merge fixed=1.0.1 severity=LOW`

var application = repo{
	"package-lock.json": `{"packages": {
		"": {"dependencies": {"merge": "^1", "idle": "^1"}, "devDependencies": {"tool": "^1"}},
		"node_modules/merge": {"version": "1.0.0"}, "node_modules/idle": {"version": "1.0.0"},
		"node_modules/tool": {"version": "1.0.0", "dev": true}}}`,
	"src/app.js": "const merge = require('merge')\n\n\n\n\nmerge({}, body)\n\n\n\n\nlisten()\n",
}

const firstAnswer = "[1] Development: tests.\n[2] **Unused** - nothing imports it.\n[3] Reachable: `app.js:6` merges."

func TestTheReportIsInOrderOfRisk(t *testing.T) {
	report := newWeeks(t, threeFlaws, application).next("idle merge tool", firstAnswer)
	inOrder(t, report, "## Act this week\n\n1. **merge** 1.0.0 → 1.0.1",
		"**Reachable from production code.** *Agent:* src/app.js:6 merges.", "[M-1](https://osv.dev/vulnerability/M-1)",
		"`npm install merge@1.0.1`", "**Can wait**", "code: idle (high)", "tools: tool (critical)",
		"### Vulnerable, but not reached (1)", "*Agent:* nothing imports it.", "### Vulnerable, only in tests and tools (1)")
	if got := report.Alerts; len(got) != 3 || got[0].Key() != "merge M-1" {
		t.Errorf("the alerts are %v", got)
	}
}

func TestAVerdictLastsUntilWhatItRestsOnChanges(t *testing.T) {
	w := newWeeks(t, threeFlaws, application)
	w.next("idle merge tool", firstAnswer)
	w.next("unchanged", "")

	w.write("src/app.js", "// The server is never idle.\n"+strings.Replace(w.files["src/app.js"], "listen", "serve", 1))
	inOrder(t, w.next("unchanged", ""), "1. **merge**", "src/app.js:7 merges.")

	// An answer to what was not asked changes nothing.
	w.server.Publish("osv T-2 npm/tool fixed=1.0.1")
	inOrder(t, w.next("tool", "[1] Development: tests.\n[3] Unused: I changed my mind."), "1. **merge**", "merges.")
	w.server.Publish("npm merge 1.1.0")
	inOrder(t, w.next("", ""), "merges.", "nothing imports it.", "### Safe updates (1)")

	w.write("src/new.js", "const lib = require('idle')\n\n\n\n\nlib.safe()\n")
	w.next("idle", "[2] Unused: src/new.js:1 calls only safe.")
	w.next("unchanged", "")
	w.write("src/new.js", "const lib = require('idle')\n\n\n\n\nlib.flawed()\n")
	inOrder(t, w.next("idle", ""), "1. **merge**", "2. **idle**", "has not been judged. See src/new.js:1.")
	w.digest = "" // The agent did not finish, so the loop tries again.
	w.next("idle", "[2] Reachable: src/new.js:6")

	w.write("src/app.js", strings.Replace(w.files["src/app.js"], "body", "defaults", 1))
	inOrder(t, w.next("merge", ""), "2. **merge**", "The finding or the code has changed since.")
}

func TestWhatTheAgentCannotMakeLessUrgent(t *testing.T) {
	w := newWeeks(t, threeFlaws+"\nosv M-2 npm/merge fixed=1.0.1 severity=CRITICAL\nosv MAL-1 npm/tool", application)
	report := w.next("tool merge idle", "[1] Unused: no.\n[2] Unused: no.\n[3] Unused: see src/app.js:99.")
	inOrder(t, report, "1. **tool**", "**Malicious", "2. **idle**", "src/app.js:99 (no such line)", "3. **merge**")

	// An invented place is asked about once more.
	w.server.Publish("npm merge 1.1.0")
	w.next("idle", "[3] Unused: see src/gone.js:1.")
	w.server.Publish("npm merge 1.2.0")
	inOrder(t, w.next("", ""), "2. **idle**")
}

func TestAPackageInTwoFilesCountsOnce(t *testing.T) {
	files := repo{"requirements.txt": "pyjwt==1.0.0", "requirements-dev.txt": "pyjwt==1.0.0", "a.py": "import jwt"}
	w := newWeeks(t, "pypi pyjwt 1.0.0\npypi pyjwt 1.0.1\nosv A-1 PyPI/pyjwt fixed=1.0.1", files)
	report := w.next("pyjwt", "")
	inOrder(t, report, "1 vulnerable,", "**Installed in production.**", "See a.py:1.",
		"rm requirements-dev.txt.pawl", "rm requirements.txt.pawl")
	if strings.Count(report.Text, "**pyjwt**") != 1 || len(report.Alerts) != 1 {
		t.Errorf("got the alerts %v, and:\n%s", report.Alerts, report.Text)
	}
}

func TestFindingsThatDoNotFitAreAskedLater(t *testing.T) {
	w := newWeeks(t, threeFlaws, application)
	w.sweep.Limit = 1
	w.next("idle", "[2] Unused: no.")
	w.next("merge", "[3] Unused: no.")
	w.next("tool", "[1] Unused: no.")
	w.next("unchanged", "")
}

func TestAnExceptionEnds(t *testing.T) {
	w := newWeeks(t, threeFlaws, application)
	until := w.sweep.Now.UTC().AddDate(0, 0, 7).Truncate(24 * time.Hour)
	w.sweep.Options.Exceptions = []run.Exception{{Name: "M-1", Reason: "no *user* input", Until: until}}
	described := "M-1 until " + until.Format(time.DateOnly) + `: no \*user\* input`
	report := w.next("idle tool", "[1] Unused.\n[2] Unused.")
	inOrder(t, report, "Nothing is urgent.", "### Ignored (1)", described)
	if slices.ContainsFunc(report.Alerts, func(a run.Alert) bool { return a.Package == "merge" }) {
		t.Errorf("the alerts are %v", report.Alerts)
	}
	inOrder(t, w.next("merge", ""), "**No longer ignored:** "+described, "1. **merge**")
}

func TestAPlaceInAPackageIsNotACitation(t *testing.T) {
	const answer = "[3] Unused: `/state/sources/merge@1.0.0-0123456789ab/lib/app.js:400` is off by default."
	inOrder(t, newWeeks(t, threeFlaws, application).next("idle merge tool", answer),
		"but not reached (1)", "`merge@1.0.0/lib/app.js` is off")
}

func TestAnUnusedIndirectPackageFollowsTheUseOfItsParent(t *testing.T) {
	const server = "const web = require('web')\nweb.json()\n"
	w := newWeeks(t, "npm web 1.0.0\nnpm qs 1.0.1\nosv Q-1 npm/qs fixed=1.0.1",
		npmProject("web 1.0.0", "qs 1.0.0 under:web@^1"), repo{"server.js": server})
	w.next("qs", "[1] Unused: only JSON is parsed.")
	w.write("server.js", server+"listen()\n")
	w.write("server.test.js", "require('qs')")
	w.next("unchanged", "")
	w.write("server.js", server+"web.urlencoded()\n")
	w.next("qs", "")
}
