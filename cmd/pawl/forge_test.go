package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"pawl/internal/forge"
	"pawl/internal/forge/forgetest"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// TestForges runs the same scripts, and the same kills, against each forge.
func TestForges(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	forgetest.Each(t, func(t *testing.T, newSite func(testing.TB) *forgetest.Site) {
		t.Parallel()
		t.Run("scripts", func(t *testing.T) {
			runScripts(t, "testdata/forges", func(env *testscript.Env, w *world) {
				w.useForge(env, newSite(env.T().(testing.TB)))
				env.Vars = append(env.Vars, forgeSpecificVariables(w.site)...)
			})
		})
		t.Run("kills", func(t *testing.T) {
			t.Parallel()
			killAtEachForgeWrite(t, newSite(t))
		})
		t.Run("tend", func(t *testing.T) {
			t.Parallel()
			tendThroughKills(t, newSite(t))
		})
	})
}

func TestALoopRunsAsAGitHubApp(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	site := forgetest.GitHub(t)
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		if strings.Contains(r.NewText(), "Resolve the issue") {
			return modeltest.Shell("date +%N > new.txt")
		}
		tokens := site.AppTokens()
		return modeltest.Say("Done with " + tokens[len(tokens)-1])
	}, "")
	u.addIssuesLoop(t, site)
	testenv.Sh(t, u.home, "sed -i 's/token_env:/app_id: "+forgetest.AppID+", app_key_env:/' config.yaml")
	u.env = []string{"FORGE_TOKEN=" + site.InstallApp(time.Minute)}
	site.SetPolicy(forgetest.Policy{Lacks: []string{"actions=write"}, MergeQueue: true})

	report := u.output(t, "doctor", "--quick", "--json")
	for _, want := range []string{"as app[bot]", "Actions: write", "has a merge queue"} {
		if !strings.Contains(report, want) {
			t.Errorf("doctor does not say %q:\n%s", want, report)
		}
	}
	openLabelledIssue(site, "Add a file")
	u.output(t, "run", "issues")
	if pulls := readForge(t, site).Pulls; len(pulls) != 1 || !strings.Contains(pulls[0].Body, "redacted secret") {
		t.Errorf("got %+v, want one pull request without the token", pulls)
	}
}

// useForge connects the repository of a script to a site.
func (w *world) useForge(env *testscript.Env, site *forgetest.Site) {
	w.site = site
	connect(env.T().(testing.TB), site, env.Cd, env.Getenv("PAWL_HOME"))
	env.Vars = append(env.Vars, "FORGE_TOKEN="+site.Token, "REMOTE="+site.RemoteWithToken())
}

// forgeSpecificVariables returns the variables that hide the differences between forges from the scripts.
func forgeSpecificVariables(site *forgetest.Site) []string {
	objector := forgetest.Ext
	openPull, mergePull, comment := "POST /pulls", "PUT /merge", "POST /comments"
	switch site.Kind {
	case "gitlab":
		objector = forgetest.Dev // On GitLab, a stranger cannot request changes.
		openPull, comment = "POST /merge_requests", "POST /notes"
	case "gitea":
		mergePull = "POST /merge"
	}
	return []string{"OBJECTOR=" + objector, "OPEN_PULL=" + openPull, "MERGE_PULL=" + mergePull, "COMMENT=" + comment}
}

// connect pushes a repository to a site, and adds the site to the configuration in the home directory.
func connect(tb testing.TB, site *forgetest.Site, repo, home string) {
	tb.Helper()
	host := strings.TrimPrefix(site.URL, "http://")
	entry := fmt.Sprintf("forges: {%q: {kind: %s, token_env: FORGE_TOKEN}}", host, site.Kind)
	testenv.Sh(tb, repo, fmt.Sprintf("git remote add origin %s; git push -q %s main; echo '%s' >> %s/config.yaml",
		site.Remote(), site.RemoteWithToken(), entry, home))
	_, err := site.Adapter(tb).OpenPulls(tb.Context()) // This call waits until Gitea has processed the push.
	testenv.Must(tb, err)
}

// addIssuesLoop fixes the shop's bug, declares the loop "issues" at L2, and connects the repository to a site.
func (u user) addIssuesLoop(t *testing.T, site *forgetest.Site) {
	t.Helper()
	testenv.Sh(t, u.repo, "sed -i s/+/*/ total.sh; git commit -qam Fix")
	u.writeRepoFile(t, ".pawl/loops/issues.md", "---\npattern: issues\nlevel: L2\nbudget: {run: $1}\nmax_open: 99\n---\n")
	connect(t, site, u.repo, u.home)
}

// openLabelledIssue opens an issue as a maintainer, and labels it for Pawl.
func openLabelledIssue(site *forgetest.Site, title string) {
	site.Label(forgetest.Dev, site.Open(forgetest.Dev, title, ""))
}

// pushedBranches counts the branches that Pawl has pushed to a site.
func (u user) pushedBranches(t *testing.T, site *forgetest.Site) int {
	t.Helper()
	return strings.Count(testenv.Sh(t, u.repo, "git ls-remote --heads "+site.RemoteWithToken()), "pawl/")
}

// forgeThread is an issue or a pull request.
type forgeThread struct {
	forge.Pull
	// Comments holds the bodies of Pawl's comments.
	Comments []string
	// Replies holds the bodies of Pawl's comments on code.
	Replies []string
	// Settings are set for a pull request.
	Settings run.PullSettings
}

// forgeState is what the script command `forge look` returns as JSON. Every list has the oldest item first.
type forgeState struct {
	// Calls counts the requests since the previous look.
	Calls int
	// Writes counts those of the calls that could change something.
	Writes int
	// Reports are the issues that Pawl opened.
	Reports []forgeThread
	// Issues are the open issues that have Pawl's label.
	Issues []forgeThread
	// Pulls are all open pull requests, and Pawl's closed ones.
	Pulls []forgeThread
}

// readForge returns the issues and pull requests of a site. It leaves Calls and Writes zero.
func readForge(tb testing.TB, site *forgetest.Site) forgeState {
	tb.Helper()
	ctx := tb.Context()
	api := site.Adapter(tb)
	readThreads := func(issues []forge.Issue, arePulls bool) []forgeThread {
		var threads []forgeThread
		for _, issue := range issues {
			thread := forgeThread{Pull: forge.Pull{Issue: issue}}
			if arePulls {
				pull, err := api.Pull(ctx, issue.Number)
				testenv.Must(tb, err)
				thread.Pull, thread.Settings = pull, site.Settings(issue.Number)
			}
			comments, err := api.Comments(ctx, forge.Thread{Number: issue.Number, Pull: arePulls})
			testenv.Must(tb, err)
			if arePulls {
				reviews, err := api.Reviews(ctx, issue.Number)
				testenv.Must(tb, err)
				comments = append(comments, reviews...)
			}
			for _, comment := range comments {
				switch {
				case comment.Author.Login != forgetest.Bot, comment.Body == "":
				case comment.Thread != "":
					thread.Replies = append(thread.Replies, comment.Body)
				default:
					thread.Comments = append(thread.Comments, comment.Body)
				}
			}
			threads = append(threads, thread)
		}
		slices.SortFunc(threads, func(a, b forgeThread) int { return a.Number - b.Number })
		return threads
	}

	reports, err := api.Issues(ctx, forge.Filter{Author: forgetest.Bot})
	testenv.Must(tb, err)
	labelled, err := api.Issues(ctx, forge.Filter{Label: forgetest.Label})
	testenv.Must(tb, err)
	open, err := api.OpenPulls(ctx)
	testenv.Must(tb, err)
	pulls, err := api.ClosedPulls(ctx, forgetest.Bot)
	testenv.Must(tb, err)
	for _, pull := range open {
		pulls = append(pulls, pull.Issue)
	}
	return forgeState{
		Reports: readThreads(reports, false),
		Issues:  readThreads(labelled, false),
		Pulls:   readThreads(pulls, true),
	}
}

// forge is the script command that acts on the forge as its users do. testdata/README.md lists the verbs.
func (w *world) forge(ts *testscript.TestScript, _ bool, args []string) {
	site := w.site
	tb := w.t.(testing.TB)
	args = append(args, "", "", "", "") // Omitted arguments are empty.
	login := args[1]
	number, _ := strconv.Atoi(args[2]) // Not every verb has a number.
	switch verb := args[0]; verb {
	case "open":
		site.Label(login, site.Open(login, args[2], args[3]))
	case "suggest":
		site.Label(forgetest.Dev, site.Open(login, args[2], args[3]))
	case "label":
		site.Label(login, number)
	case "tag":
		site.Tag(number, args[3])
	case "assign":
		site.Assign(number, login)
	case "attach":
		site.Attach(login, number, args[4], filepath.Base(args[3]), []byte(ts.ReadFile(args[3])))
	case "edit":
		site.Edit(login, number, args[3])
	case "comment":
		site.Comment(login, forge.Thread{Number: number}, args[3])
	case "review":
		site.Review(login, number, "total.sh", args[3])
	case "merge":
		site.Merge(number)
	case "close":
		site.Close(number)
	case "earn":
		// Run the loop that many times, and have a maintainer merge each pull request.
		for range number {
			ts.Check(ts.Exec("sh", "-ec", "pawl run "+args[1]+" --json"))
			open, err := site.Adapter(tb).OpenPulls(tb.Context())
			ts.Check(err)
			site.Merge(open[0].Number)
		}
	case "status":
		site.Status(remoteTip(tb, site, ts.MkAbs("."), args[1]), args[2])
	case "job":
		site.Job(remoteTip(tb, site, ts.MkAbs("."), args[1]), strings.ReplaceAll(args[2], `\n`, "\n"))
	case "need":
		if site.Kind == "gitea" {
			ts.Logf("Gitea has no %s, so the script ends here", args[1])
			w.t.Skip()
		}
	case "read-only":
		site.MakeReadOnly()
	case "require-current":
		site.RequireCurrent()
	case "update":
		site.UpdateBranch(number)
	case "fail":
		site.Fail(forgetest.Failure{Call: args[1], Status: number, After: args[3] == "after"})
	case "look":
		w.lookAtForge(ts)
	default:
		ts.Fatalf("unknown forge verb %q", verb)
	}
}

// remoteTip fetches a site's branches into a repository as there/NAME, and resolves a revision among them.
func remoteTip(tb testing.TB, site *forgetest.Site, repo, revision string) string {
	tb.Helper()
	fetch := "git fetch -qf " + site.RemoteWithToken() + " 'refs/heads/*:refs/there/*'"
	return strings.TrimSpace(testenv.Sh(tb, repo, fetch+"; git rev-parse there/"+revision))
}

// lookAtForge clears any injected failure, and makes the forge's state the JSON that the script checks next.
func (w *world) lookAtForge(ts *testscript.TestScript) {
	calls := w.site.Exchanges()[w.looked:]
	w.site.Fail(forgetest.Failure{})
	state := readForge(w.t.(testing.TB), w.site)
	state.Calls = len(calls)
	for _, call := range calls {
		if call.Method != http.MethodGet && !strings.HasSuffix(call.URL.Path, "graphql") {
			state.Writes++
		}
	}
	data, err := json.Marshal(state)
	ts.Check(err)
	w.result = strings.ReplaceAll(string(data), ":null", ":[]")
	w.looked = len(w.site.Exchanges())
}

// killAtEachForgeWrite kills a run just before and just after each write to the forge, continues the work,
// and checks that nothing was posted or pushed twice.
func killAtEachForgeWrite(t *testing.T, site *forgetest.Site) {
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		switch news := r.NewText(); {
		case strings.Contains(news, "Unclear"):
			return modeltest.Use("ask_human", "question", "Which?")
		case strings.Contains(news, "Resolve the issue"):
			return modeltest.Shell("date +%N > new.txt")
		default:
			return modeltest.Say("Done.")
		}
	}, "")
	u.addIssuesLoop(t, site)
	u.env = []string{"FORGE_TOKEN=" + site.Token}

	type counts struct{ reports, questions, pulls int }
	var want counts
	u.killWhileDelivering(t, func() string {
		want.pulls++
		openLabelledIssue(site, "Add a file")
		return "issues"
	})
	u.killWhileDelivering(t, func() string {
		want.questions++
		openLabelledIssue(site, "Unclear")
		return "issues"
	})
	u.killWhileDelivering(t, func() string {
		want.reports++
		loop := fmt.Sprint("report", want.reports)
		u.writeRepoFile(t, ".pawl/loops/"+loop+".md", "---\nlevel: L1\nbudget: {run: $1}\nreport: issue\n---\nLook.")
		return loop
	})

	state := readForge(t, site)
	got := counts{reports: len(state.Reports), pulls: len(state.Pulls)}
	for _, issue := range state.Issues {
		got.questions += len(issue.Comments)
	}
	if branches := u.pushedBranches(t, site); got != want || branches != want.pulls {
		t.Errorf("got %+v and %d branches, want %+v", got, branches, want)
	}
}

// killWhileDelivering kills two runs at each forge write point in turn, until a run passes its last point alive.
// It resumes the first run of each pair directly, and runs the loop again before it resumes the second.
// addWork creates one new work item, and returns the name of the loop that handles it.
func (u user) killWhileDelivering(t *testing.T, addWork func() (loop string)) {
	for point := 1; ; point++ {
		for _, runAgain := range []bool{false, true} {
			loop := addWork()
			cmd := u.command(t.Context(), "run", loop)
			cmd.Env = append(cmd.Env, fmt.Sprint("KILL_AT=forge wr:", point))
			out, err := cmd.CombinedOutput()
			if killed := cmd.ProcessState != nil && cmd.ProcessState.ExitCode() < 0; !killed {
				if point < 3 {
					t.Fatalf("there were only %d points: %v\n%s", point-1, err, out)
				}
				return
			}

			id := u.latestRunID(t)
			calls := len(u.server.Requests())
			if runAgain {
				u.output(t, "run", loop) // The caller checks the effects on the forge.
				if loop != "issues" {
					calls = len(u.server.Requests()) // A loop without a precheck always has work.
				}
			}
			u.output(t, "resume", id)
			if len(u.server.Requests()) != calls {
				t.Errorf("point %d of %s: the model was called again", point, loop)
			}
		}
	}
}
