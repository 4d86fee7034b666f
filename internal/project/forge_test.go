package project

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/forge/forgetest"
	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// connect returns the project of a clone of a site. login has the keys of the site's entry that say how to log in.
func connect(
	t *testing.T, site *forgetest.Site, files map[string]string, login, secret string,
) (*Project, forge.Forge) {
	t.Helper()
	dir := testenv.Repo(t, files)
	testenv.Sh(t, dir, "git remote add origin "+site.Remote()+"; git push -q "+site.RemoteWithToken()+" main 2>/dev/null")
	entry := fmt.Sprintf("forges: {%q: {kind: %s, %s}}", strings.TrimPrefix(site.URL, "http://"), site.Kind, login)
	homeDir := testenv.Dir(t, map[string]string{"config.yaml": entry})
	session, err := home.NewSession(dir, append(testenv.Env(), "PAWL_HOME="+homeDir, "LOGIN="+secret), nil)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, session.Close()) })
	testenv.Must(t, session.Home.MakeStateDir())
	p, err := Load(t.Context(), session)
	testenv.Must(t, err)
	api, err := p.ConnectForge(t.Context(), EnvOnly)
	testenv.Must(t, err)
	return p, api
}

// propose commits what a script changes, and delivers that as the pull request of one work item.
func propose(t *testing.T, p *Project, api forge.Forge, l *ledger.Ledger, script string) forge.Pull {
	t.Helper()
	ctx := t.Context()
	commit := run.Commit(testenv.Sh(t, p.Repo.Root, script+"; git add -A; git commit -qm change; git rev-parse HEAD"))
	start, err := p.Repo.Fetch(ctx, "main")
	testenv.Must(t, errors.Join(err, p.Store().Import(ctx, p.Repo, commit)))
	owner := ledger.RepoLoop{Repo: p.Key, Loop: "loop"}
	publisher := deliver.New(deliver.Config{Forge: api, Repo: p.Repo, Store: p.Store(), Ledger: l, Owner: owner})
	proposal, err := publisher.PullRequest(ctx, deliver.Change{
		Run: "run", Base: start.Base, Commit: commit, Branch: "pawl/loop", Title: "A change", Body: "Made by " + script,
	})
	testenv.Must(t, err)
	pull, err := api.Pull(ctx, proposal.Number)
	testenv.Must(t, err)
	if tip, err := p.Repo.Fetch(ctx, "pawl/loop"); err != nil || tip.Commit != commit {
		t.Errorf("the branch is at %q (%v), want %s", tip.Commit, err, commit)
	}
	return pull
}

var oneFile = map[string]string{"a": "a"}

const asApp = "app_id: " + forgetest.AppID + ", app_key_env: LOGIN"

func TestAnAppsTokenIsRenewedForEveryUse(t *testing.T) {
	ctx, site := t.Context(), forgetest.GitHub(t)
	key := site.InstallApp(time.Minute) // Each token is about to expire, and the next makes it invalid.
	p, api := connect(t, site, oneFile, asApp, strings.ReplaceAll(key, "\n", "\r\n"))
	pull := propose(t, p, api, testenv.Ledger(t, time.Now), "touch b")
	site.Job(string(pull.Head), "it broke")
	log, err := api.JobLog(ctx, forge.Job{ID: 1})
	testenv.Must(t, err)
	defer log.Close()
	if content, err := io.ReadAll(log); err != nil || !strings.Contains(string(content), "it broke") {
		t.Errorf("got the log %q and %v", content, err)
	}
	for _, secret := range append(site.AppTokens(), strings.Fields(key)[5]) {
		if !p.hasSecret(secret) {
			t.Errorf("%s is not redacted", secret)
		}
	}
}

func TestAnAppsTokenIsKeptWhileItLasts(t *testing.T) {
	site := forgetest.GitHub(t)
	p, api := connect(t, site, oneFile, asApp, site.InstallApp(time.Hour))
	propose(t, p, api, testenv.Ledger(t, time.Now), "touch b")
	if me, err := api.Me(t.Context()); me != "app[bot]" || len(site.AppTokens()) != 1 {
		t.Errorf("got %q and %v, with %d tokens", me, err, len(site.AppTokens()))
	}
}

func TestTheKeyOfAnotherAppIsNamedAsTheCause(t *testing.T) {
	site := forgetest.GitHub(t)
	_, api := connect(t, site, oneFile, "app_id: 1, app_key_env: LOGIN", site.InstallApp(time.Hour))
	if _, err := api.Me(t.Context()); !strings.Contains(fmt.Sprint(err), "does not accept the key of the app 1") {
		t.Error(err)
	}
}

func TestTheCacheIsPrivateAndHoldsNoSecret(t *testing.T) {
	site := forgetest.GitHub(t)
	p, api := connect(t, site, oneFile, "token_env: LOGIN", site.Token)
	for _, body := range []string{"Harmless", "The token is " + site.Token} {
		_, err := api.Issue(t.Context(), site.Open(forgetest.Dev, "A", body))
		testenv.Must(t, err)
	}
	script := "ls -ld . * | cut -c1-10; grep -c Harmless *; grep -c " + site.Token + " * || true"
	if got := testenv.Sh(t, p.session.Home.State().ForgeCacheDir(), script); got != "drwx------\n-rw-------\n1\n0" {
		t.Error(got)
	}
}

func TestWithoutTheRightToPushAForkIsUsed(t *testing.T) {
	forgetest.Each(t, func(t *testing.T, newSite func(testing.TB) *forgetest.Site) {
		site, l := newSite(t), testenv.Ledger(t, time.Now)
		p, api := connect(t, site, oneFile, "token_env: LOGIN", site.Token)
		site.MakeReadOnly()
		first, second := propose(t, p, api, l, "touch b"), propose(t, p, api, l, "touch c")
		inOrigin := testenv.Sh(t, p.Repo.Root, "git ls-remote --heads "+site.RemoteWithToken())
		if first.Number != second.Number || first.Branch != "pawl/loop" || strings.Contains(inOrigin, "pawl/") {
			t.Errorf("got %+v, then %+v, and the branches\n%s", first, second, inOrigin)
		}
	})
}

func TestAPullRequestHasTheTemplateOfItsBase(t *testing.T) {
	const path = ".github/PULL_REQUEST_TEMPLATE.md"
	template := "\ufeff<!-- Tick these. -->\r\n## Checklist\r\n- [ ] Tested, says @dev\r\n\r\n/assign me\r\n"
	site, l := forgetest.GitHub(t), testenv.Ledger(t, time.Now)
	p, api := connect(t, site, map[string]string{path: template}, "token_env: LOGIN", site.Token)
	pull := propose(t, p, api, l, "seq 77 78 > "+path)
	if !strings.HasSuffix(pull.Body, "-->\n\n## Checklist\n- [ ] Tested, says @\u200bdev") {
		t.Errorf("got %q", pull.Body)
	}
	site.Edit(forgetest.Dev, pull.Number, strings.Replace(pull.Body, "[ ]", "[x]", 1))
	body := propose(t, p, api, l, "touch c").Body
	if !strings.Contains(body, "touch c") || strings.Count(body, "Tested") != 1 || !strings.Contains(body, "[x] Tested") {
		t.Errorf("after an update, got %q", body)
	}
}
