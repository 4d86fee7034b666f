package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"pawl/internal/forge"
	"pawl/internal/forge/forgetest"
	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// TestForges runs the same scripts, and the same kills, against each forge.
func TestForges(t *testing.T) {
	t.Parallel()
	forgetest.Each(t, func(t *testing.T, newSite func(testing.TB) *forgetest.Site) {
		t.Parallel()
		t.Run("scripts", func(t *testing.T) {
			runScripts(t, "testdata/forges", func(env *testscript.Env, w *world) {
				tb := env.T().(testing.TB)
				w.site = newSite(tb)
				connect(tb, w.site, env.Cd, env.Getenv("PAWL_HOME"))
				env.Vars = append(env.Vars, "FORGE_TOKEN="+w.site.Token, "REMOTE="+w.site.RemoteWithToken())
				// On GitLab a stranger cannot request changes.
				objector, openPull, mergePull, comment := forgetest.Ext, "POST /pulls", "PUT /merge", "POST /comments"
				switch w.site.Kind {
				case "gitlab":
					objector, openPull, comment = forgetest.Dev, "POST /merge_requests", "POST /notes"
				case "gitea":
					mergePull = "POST /merge"
				}
				env.Vars = append(env.Vars, "OBJECTOR="+objector, "OPEN_PULL="+openPull, "MERGE_PULL="+mergePull, "COMMENT="+comment)
			})
		})
		t.Run("kills", func(t *testing.T) {
			t.Parallel()
			killAtEachWrite(t, newSite(t))
		})
	})
}

// connect pushes a repository to a site, and tells Pawl of that.
func connect(tb testing.TB, site *forgetest.Site, repo, home string) {
	tb.Helper()
	entry := fmt.Sprintf("forges: {%q: {kind: %s, token_env: FORGE_TOKEN}}", strings.TrimPrefix(site.URL, "http://"), site.Kind)
	testenv.Sh(tb, repo, fmt.Sprintf("git remote add origin %s; git push -q %s main; echo '%s' >> %s/config.yaml", site.Remote(), site.RemoteWithToken(), entry, home))
	_, err := site.Adapter(tb).OpenPulls(tb.Context()) // It waits until Gitea has seen the push.
	testenv.Must(tb, err)
}

// takeIssuesFrom mends the repository, gives it a loop "issues" at L2, and connects it to a site.
func (u user) takeIssuesFrom(t *testing.T, site *forgetest.Site) {
	t.Helper()
	const settings = "level: L2\nbudget: {run: $1}\nmax_open: 99\n"
	testenv.Sh(t, u.repo, "sed -i s/+/*/ total.sh; git commit -qam Mend; mkdir .pawl/loops; printf -- '---\npattern: issues\n"+settings+"---\n' > .pawl/loops/issues.md")
	connect(t, site, u.repo, u.home)
}

// branchesOn counts the branches that Pawl has pushed.
func (u user) branchesOn(t *testing.T, site *forgetest.Site) int {
	t.Helper()
	return strings.Count(testenv.Sh(t, u.repo, "git ls-remote --heads "+site.RemoteWithToken()), "pawl/")
}

// posted is an issue or a pull request, with the bodies of its comments.
type posted struct {
	forge.Pull
	Comments []string
}

type forgeState struct {
	// Calls and Writes count the requests since the last look.
	Calls, Writes int
	// Reports are the issues that Pawl opened, and Issues the open ones with the label. All lists are oldest first.
	Reports, Issues, Pulls []posted
}

func look(tb testing.TB, site *forgetest.Site) (state forgeState) {
	tb.Helper()
	ctx, api := tb.Context(), site.Adapter(tb)
	with := func(issues []forge.Issue, err error, pulls bool) (all []posted) {
		testenv.Must(tb, err)
		for _, issue := range issues {
			p := posted{Pull: forge.Pull{Issue: issue}}
			if pulls {
				p.Pull, err = api.Pull(ctx, issue.Number)
				testenv.Must(tb, err)
			}
			comments, err := api.Comments(ctx, forge.Thread{Number: issue.Number, Pull: pulls})
			testenv.Must(tb, err)
			for _, c := range comments {
				if c.Author.Login == forgetest.Bot {
					p.Comments = append(p.Comments, c.Body)
				}
			}
			all = append(all, p)
		}
		slices.SortFunc(all, func(a, b posted) int { return a.Number - b.Number })
		return all
	}
	issues, err := api.Issues(ctx, forge.Filter{Author: forgetest.Bot})
	state.Reports = with(issues, err, false)
	issues, err = api.Issues(ctx, forge.Filter{Label: forgetest.Label})
	state.Issues = with(issues, err, false)
	open, err := api.OpenPulls(ctx)
	testenv.Must(tb, err)
	issues, err = api.ClosedPulls(ctx, forgetest.Bot)
	for _, pull := range open {
		issues = append(issues, pull.Issue)
	}
	state.Pulls = with(issues, err, true)
	return state
}

func (w *world) forge(ts *testscript.TestScript, _ bool, args []string) {
	site, tb := w.site, w.t.(testing.TB)
	args = append(args, "", "", "", "")
	number, _ := strconv.Atoi(args[2]) // Not every command has one.
	switch user := args[1]; args[0] {
	case "open":
		site.Label(user, site.Open(user, args[2], args[3]))
	case "suggest":
		site.Label(forgetest.Dev, site.Open(user, args[2], args[3]))
	case "label":
		site.Label(user, number)
	case "edit":
		site.Edit(user, number, args[3])
	case "comment":
		site.Comment(user, forge.Thread{Number: number}, args[3])
	case "review":
		site.Review(user, number, "total.sh", args[3])
	case "merge":
		site.Merge(number)
	case "close":
		site.Close(number)
	case "earn":
		// It has a person merge the loop's next pull requests.
		for range number {
			ts.Check(ts.Exec("sh", "-ec", "pawl run "+args[1]+" --json"))
			open, err := site.Adapter(tb).OpenPulls(tb.Context())
			ts.Check(err)
			site.Merge(open[0].Number)
		}
	case "status":
		site.Status(strings.TrimSpace(testenv.Sh(tb, ts.MkAbs("."), "git fetch -qf "+site.RemoteWithToken()+" 'refs/heads/*:refs/there/*'; git rev-parse there/"+args[1])), args[2])
	case "fail":
		site.Fail(forgetest.Fault{Call: args[1], Status: number, After: args[3] == "after"})
	case "look":
		since := site.Exchanges()[w.looked:]
		site.Fail(forgetest.Fault{})
		state := look(tb, site)
		state.Calls, state.Writes = len(since), len(slices.DeleteFunc(since, func(x forgetest.Exchange) bool {
			return x.Method == http.MethodGet || strings.HasSuffix(x.URL.Path, "graphql")
		}))
		data, err := json.Marshal(state)
		ts.Check(err)
		w.result, w.looked = strings.ReplaceAll(string(data), ":null", ":[]"), len(site.Exchanges())
	}
}

// killAtEachWrite kills a run just before and just after each write to the forge, and then goes on in both of the ways that people do.
func killAtEachWrite(t *testing.T, site *forgetest.Site) {
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		if news := r.News(); strings.Contains(news, "Unclear") {
			return modeltest.Use("ask_human", "question", "Which?")
		} else if strings.Contains(news, "Resolve the issue") {
			return modeltest.Shell("date +%N > new.txt")
		}
		return modeltest.Say("Done.")
	}, "")
	u.takeIssuesFrom(t, site)
	var last string
	pawl := func(env string, args ...string) error {
		cmd := u.command(t.Context(), args...)
		cmd.Env = append(cmd.Env, "FORGE_TOKEN="+site.Token, env)
		out, err := cmd.CombinedOutput()
		last = string(out)
		return err
	}
	type counts struct{ reports, questions, pulls int }
	var want counts
	for _, kind := range []func() (loop string){
		func() string {
			want.pulls++
			site.Label(forgetest.Dev, site.Open(forgetest.Dev, "Add a file", ""))
			return "issues"
		},
		func() string {
			want.questions++
			site.Label(forgetest.Dev, site.Open(forgetest.Dev, "Unclear", ""))
			return "issues"
		},
		func() string {
			want.reports++
			loop := fmt.Sprint("report", want.reports)
			testenv.Sh(t, u.repo, "printf -- '---\nlevel: L1\nbudget: {run: $1}\nreport: issue\n---\nLook.' > .pawl/loops/"+loop+".md")
			return loop
		},
	} {
		for write := 1; ; write++ {
			killed := false
			for _, resume := range []bool{true, false} {
				loop := kind()
				exit, _ := pawl(fmt.Sprint("KILL_AT=forge wr:", write), "run", loop).(*exec.ExitError) //nolint:errorlint // It is not wrapped.
				if killed = exit != nil && exit.ExitCode() < 0; !killed {
					break
				}
				id, calls := u.pawl(t, "runs").Get("0.id").Str, len(u.server.Requests())
				if !resume {
					_ = pawl("A=", "run", loop) // What it did is checked below.
					if loop != "issues" {
						calls = len(u.server.Requests()) // A loop without a precheck always has work.
					}
				}
				if _ = pawl("A=", "resume", id); len(u.server.Requests()) != calls {
					t.Errorf("write %d of %s: the model was called again", write, loop)
				}
			}
			if !killed && write < 3 {
				t.Fatalf("there were only %d points:\n%s", write-1, last)
			} else if !killed {
				break
			}
		}
	}
	got, state := counts{}, look(t, site)
	for _, issue := range state.Issues {
		got.questions += len(issue.Comments)
	}
	got.reports, got.pulls = len(state.Reports), len(state.Pulls)
	if branches := u.branchesOn(t, site); got != want || branches != want.pulls {
		t.Errorf("got %+v and %d branches, want %+v", got, branches, want)
	}
}
