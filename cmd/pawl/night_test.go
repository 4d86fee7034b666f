package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"pawl/internal/forge/forgetest"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

const nightLoop = `---
pattern: issues
level: L2
budget: {run: $0.70}
max_open: 99
with: {max_issues: 10, priority: [security, bug]}
pull_request: {reviewers: [dev], labels: [bot]}
---
`

// nightModel resolves each issue in two calls, each of which bills all the output that it may.
type nightModel struct {
	mu    sync.Mutex
	begun []int
	spent run.Money
}

var issueTitle = regexp.MustCompile(`# Issue (\d+)`)

func (m *nightModel) reply(r modeltest.Request) modeltest.Reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	reply := modeltest.Say("Add the file.")
	if title := issueTitle.FindStringSubmatch(r.NewText()); title != nil {
		number, _ := strconv.Atoi(title[1]) // The pattern matches only digits.
		m.begun = append(m.begun, number)
		reply = modeltest.Shell("echo x > " + title[1] + ".txt")
	}
	reply.Usage = usageFor(r, min(r.MaxOutput(), 4000))
	m.spent += mockCost(reply.Usage)
	return reply
}

// A night with ten issues is killed before and after each write to the forge, and resumed each time, until its cap
// runs out. The next night finishes the work.
func TestANightOfTenIssuesSurvivesKillsUnderOneCap(t *testing.T) {
	t.Parallel()
	site := forgetest.StartGitea(t).NewSite(t)
	model := &nightModel{}
	u := newUser(t, model.reply, "")
	u.addIssuesLoop(t, site)
	u.writeRepoFile(t, ".pawl/loops/issues.md", nightLoop)
	u.env = []string{"FORGE_TOKEN=" + site.Token}
	for i := range 10 {
		openLabelledIssue(site, fmt.Sprint("Issue ", i+1))
	}
	for number, label := range map[int]string{9: "security", 4: "bug", 7: "bug"} {
		site.Tag(number, label)
	}
	order := []int{9, 4, 7, 1, 2, 3, 5, 6, 8, 10}

	// A delivery repeats the writes that it has not recorded, so each process is killed one point later than the last.
	// A soak starts from the first point again for each issue.
	var night gjson.Result
	args, kills, point := []string{"run", "issues"}, 0, 1
	for opened := 0; !night.Exists(); point++ {
		cmd := u.command(t.Context(), args...)
		cmd.Env = append(cmd.Env, fmt.Sprint("KILL_AT=forge wr:", point))
		out, _ := cmd.Output() // The exit code is checked next.
		if cmd.ProcessState.ExitCode() >= 0 {
			night = gjson.ParseBytes(out)
			break
		}
		kills++
		runs := u.pawl(t, "runs")
		args = []string{"resume", runs.Get("#(only_children=true).id").Str}
		if done := len(runs.Get("#(outcome=done)#").Array()); done > opened && testenv.Soak() {
			opened, point = done, 0
		}
	}

	done := len(night.Get("children.#(outcome=done)#").Array())
	t.Logf("%d kills, %d issues done, %s spent", kills, done, model.spent)
	if night.Get("reason").Str != "budget" || done < 5 || done == 10 || kills < 6 {
		t.Fatalf("after %d kills, the night ended as: %s", kills, night)
	}
	if charged := night.Get("cost_usd").Float(); model.spent > 70*run.Cent || charged != model.spent.Dollars() {
		t.Errorf("the provider billed %s and Pawl charged $%v, under a cap of $0.70", model.spent, charged)
	}
	if pulls := len(readForge(t, site).Pulls); pulls != done {
		t.Errorf("%d issues are done, and there are %d pull requests", done, pulls)
	}

	if next := u.pawl(t, "run", "issues"); next.Get("outcome").Str != "done" {
		t.Errorf("the next night ended as: %s", next)
	}
	var closed []int
	for _, pull := range readForge(t, site).Pulls {
		number, _ := strconv.Atoi(strings.TrimPrefix(pull.Branch, "pawl/issues-"))
		closed = append(closed, number)
		if got := fmt.Sprint(pull.Settings); got != "{[dev] [] [bot] []}" {
			t.Errorf("pull request %d has the settings %s", pull.Number, got)
		}
	}
	if !slices.Equal(model.begun, order) || !slices.Equal(closed, order) || u.pushedBranches(t, site) != len(order) {
		t.Errorf("the agent began %v, and pull requests were opened for %v; want %v", model.begun, closed, order)
	}
}
