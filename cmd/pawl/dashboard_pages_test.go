package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

func TestTheLevelAndTheAuditAreThoseOfTheDefaultBranch(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	u := newUser(t, obedient, "")
	renamed := filepath.Join(filepath.Dir(u.repo), "shop #1")
	testenv.Must(t, os.Rename(u.repo, renamed))
	u.repo = renamed
	u.writeRepoFile(t, ".pawl/loops/fix.md", "---\nlevel: L2\nbudget: {run: $1, day: 0}\n---\nFix it.\n")
	testenv.Sh(t, u.repo, `sed -i s/+/*/ total.sh; git add -A; git commit -qm Loop
		git switch -qc feature; echo 'exit 0' > test.sh; git commit -qam 'Test nothing'`)
	s := u.serve(t)
	b := openBrowser(t, s)
	expectLevel := func(level string) {
		t.Helper()
		b.open("/")
		b.click("fix")
		b.await(`document.getElementById("level")?.innerText.startsWith("` + level + `")`)
		listed := u.pawl(t, "list").Get("0.[effective_level,lowered]").Raw
		if served := s.field("/loops", "0.[effective_level,lowered]"); strings.Join(strings.Fields(listed), "") !=
			strings.Join(strings.Fields(served), "") {
			t.Errorf("`pawl list` has %s, and the API has %s", listed, served)
		}
	}
	measure := func(button, result string) {
		t.Helper()
		b.click("See the audit")
		b.leaveBy(func() { b.click(button) })
		b.pointAway()
		b.see(result)
	}

	expectLevel("L1")
	b.see("L2 needs an audit", "of $0.00 a day")
	measure("Measure", "Ceiling L2")
	b.see("at " + testenv.Sh(t, u.repo, "git rev-parse --short=10 main"))
	expectLevel("L2")
	b.see("L3 needs", "level: L3 in its file", "a forge")

	// An audit of the branch does not replace that of main.
	u.pawl(t, "audit")
	expectLevel("L2")

	// Red gates are what the page shows from then on, even after a restart.
	testenv.Sh(t, u.repo, "git switch -q main; sed -i 's/\\*/-/' total.sh; git commit -qam Break")
	measure("Measure again", "The gates did not pass")
	if green := u.serve(t).field("/readiness/shop%20%231", "audit.green"); green != "false" {
		t.Errorf("after a restart, the audit's green is %s", green)
	}
}

func TestTheRunsPageFiltersAndPages(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	u := newUser(t, obedient, "")
	u.commitLoops(t, map[string]string{"a": "", "b": ""})
	u.pawl(t, "run", "a")
	u.pawl(t, "run", "b")
	// Loop a gets 100 runs in all. The copies are one day apart, up to the end of 2020.
	u.alterLedger(t, `
		WITH RECURSIVE counter (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM counter WHERE i < 99)
		INSERT INTO runs (id, epoch, repo, loop, outcome, started, summary)
		SELECT printf('%010d', i), 1, repo, loop, outcome, (unixepoch('2021-01-01 12:00') - i * 86400) * 1000000,
			json_set(summary, '$.id', printf('%010d', i),
				'$.started', strftime('%Y-%m-%dT%H:%M:%SZ', '2021-01-01 12:00', -i || ' days'))
		FROM counter, runs WHERE loop = 'a'`)
	s := u.serve(t)
	b := openBrowser(t, s)
	follow := func(link, want string) {
		t.Helper()
		b.leaveBy(func() { b.click(link) })
		got := b.eval(`[document.querySelectorAll("tbody tr").length, ...[...document.querySelectorAll(".pager a")].map(
			(a) => a.id), document.querySelector("tbody tr:last-child time").innerText]`)
		if got != want {
			t.Errorf("after %s, the page has %s, want %s", link, got, want)
		}
	}

	b.open("/runs?token=" + dashboardToken + "&outcome=done")
	b.typeIn("[name=loop]", "A")
	follow("Filter", "50,older,2020-11-13 12:00")
	b.await(`location.search.includes("outcome=done")`)
	follow("Older runs", "50,newer,2020-09-24 12:00")
	follow("Newer runs", "50,older,2020-11-13 12:00")
	b.open("/runs?since=2020-12-01&until=2020-12-03&repo=" + s.repoName())
	follow("Filter", "3,2020-12-01 12:00")
}

// reviewer is a model whose fix leaves a line untested, and whose follow-up breaks the gate.
func reviewer(r modeltest.Request) modeltest.Reply {
	if strings.Contains(r.NewText(), "Charge by the piece") {
		return modeltest.Shell(`cat > total.sh <<'END'
# total prints the price of some pieces.
total() {
	if [ "$1" -gt 100 ]; then
		echo "too many" >&2
	fi
	echo $(($1 * $2))
}
END
echo 'echo "1 test passed"' >> test.sh; seq 2000 > prices.txt`)
	}
	return obedient(r)
}

func TestAChangeIsReviewedAndEveryPageIsAccessible(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	axe, err := os.ReadFile(os.Getenv("PAWL_TEST_AXE"))
	if err != nil {
		testenv.Missing(t, "axe-core, which `make test-servers` installs")
	}
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		if strings.Contains(r.Get("messages.0").Raw, "Look at busy") {
			return modeltest.Shell("sleep 600")
		}
		return reviewer(r)
	}, "")
	u.commitLoops(t, map[string]string{"look": "", "busy": "", "broken": "lvl: L2", "rest": ""})
	const goal = "Charge by the piece, because the total of an order is its quantity times its price, and never their sum"
	done, waiting := u.goal(t, goal), u.goal(t, "Weaken the test")
	u.pawl(t, "run", "look")
	u.pawl(t, "pause", "rest")
	s := u.serve(t)
	running := s.startRun("busy")
	b := openBrowser(t, s)

	b.open(done)
	b.see(goal, "Proven:", "sh test.sh", "switch --detach pawl/", "merge pawl/", "3 files changed",
		"No test noticed this fault in the line above", "The last 1701 lines of this file's diff are left out")
	b.click("On the base: red")
	b.click("On the change: passes")
	b.await(`/FAIL: 2 at 3 gave 5[^]*1 test passed/.test(document.getElementById("checks").innerText)`)
	b.click("Show this file")
	b.await(`document.querySelectorAll(".lines .added").length === 2000`)
	if patch := s.get(done + "/diff.patch"); !strings.Contains(patch, "\n+2000\n") {
		t.Errorf("the patch lacks its last line: %.300s", patch)
	}

	for name, path := range map[string]string{
		"overview": "/", "runs": "/runs", "done": done, "waiting": waiting, "running": running, "error": "/runs/0",
		"diff": done + "/diff?file=total.sh", "loop": s.loopPage("look"), "readiness": "/readiness",
		"goal": "/goals/new",
	} {
		b.open(path)
		if name == "readiness" {
			b.leaveBy(func() { b.click("Measure") })
			b.pointAway()
			b.see("Checks")
		}
		if name == "done" || name == "waiting" {
			b.see("changed")
			b.click("On the base: red")
			b.click("Rewind")
			b.eval(`document.querySelector("#file-0 summary").click(), scrollTo(0, 0)`)
		}
		b.checkAccessibility(name, string(axe))
	}

	// A follow-up that fails does not hide what was delivered.
	b.open(done)
	b.click("#ask summary")
	b.typeIn("#decide textarea", "Break it")
	b.leaveBy(func() { b.click("#decide button") })
	b.pointAway()
	b.see("failed · gate", "This includes later work that has not been delivered", "exit 1")
	b.leaveBy(func() { b.click("an earlier result") })
	if got := b.eval(`document.querySelector("main").innerText.includes("exit 1\n")`); got != "false" {
		t.Error("the diff of the delivered change has the later work")
	}

	testenv.Sh(t, u.repo, `sed -i s/+/*/ total.sh; echo '[ "$(total 3 3)" = 9 ]' >> test.sh
		git commit -qam 'Charge by the piece, and <b>never</b> by the sum'`)
	u.pawl(t, "bench", "mine")
	u.pawl(t, "bench", "run", "--budget", "1", "--proof", "off", "--model", "mock/m", "--model", "mock/free")
	b.open("/bench")
	b.see("Recommended: mock/free", "<b>never</b>")
	b.checkAccessibility("bench", string(axe))
}

// checkAccessibility runs axe-core on the page, in each colour scheme and at each width. If PAWL_TEST_SCREENSHOTS names
// a directory, it also saves a picture of each.
func (b tab) checkAccessibility(name, axe string) {
	b.tb.Helper()
	_, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](axe+`; ""`))
	testenv.Must(b.tb, err)
	for _, width := range []int64{360, 1200} {
		for _, scheme := range []string{"dark", "light"} {
			b.do(chromedp.EmulateViewport(width, 800))
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			})
			testenv.Must(b.tb, err)
			variant := fmt.Sprintf("%s-%s-%d", name, scheme, width)
			findings := b.eval(`(await axe.run({resultTypes: ["violations"]})).violations
				.filter((v) => v.impact === "serious" || v.impact === "critical")
				.map((v) => v.id + ": " + v.nodes[0].html + " " + v.nodes[0].failureSummary).join("\n")`)
			if findings != "" {
				b.tb.Errorf("%s: %s", variant, findings)
			}
			if b.eval(`document.documentElement.scrollWidth > innerWidth`) == "true" {
				b.tb.Errorf("%s is wider than the window", variant)
			}
			if dir := os.Getenv("PAWL_TEST_SCREENSHOTS"); dir != "" {
				picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
				testenv.Must(b.tb, err)
				testenv.Must(b.tb, os.WriteFile(filepath.Join(dir, variant+".png"), picture, 0o600))
			}
		}
	}
}
