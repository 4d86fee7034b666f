package main

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"pawl/internal/forge/forgetest"
	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// laptop is a machine with no configuration and no key, from which a user works on a server.
type laptop struct {
	tb     testing.TB
	dir    string
	server string
	env    []string
}

func newLaptop(tb testing.TB, s serveProcess) laptop {
	tb.Helper()
	dir := testenv.Dir(tb, nil)
	env := append(testenv.Env(), "HOME="+dir, "PAWL_HOME="+dir, "PAWL_TOKEN="+dashboardToken)
	return laptop{tb: tb, dir: dir, server: s.baseURL, env: env}
}

func (l laptop) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(l.tb.Context(), "pawl", append(args, "--server", l.server)...)
	cmd.Dir, cmd.Env = l.dir, l.env
	return cmd
}

// expect runs a command, checks its exit code and that it prints each text, and returns its standard output.
func (l laptop) expect(code int, args []string, texts ...string) string {
	l.tb.Helper()
	cmd := l.command(args...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	printed := stdout.String() + stderr.String()
	if cmd.ProcessState.ExitCode() != code {
		l.tb.Fatalf("%q: %v, want exit code %d:\n%s", args, err, code, printed)
	}
	for _, text := range texts {
		if !strings.Contains(printed, text) {
			l.tb.Errorf("%q does not print %q:\n%s", args, text, printed)
		}
	}
	return stdout.String()
}

func (l laptop) detach(args ...string) string {
	l.tb.Helper()
	return strings.TrimSpace(l.expect(0, append([]string{"goal", "--detach"}, args...)))
}

func TestAGoalIsHandedToAServerAndSteeredFromAnotherMachine(t *testing.T) {
	t.Parallel()
	u := newUser(t, obedient, "")
	// Neither the branch that is checked out on the server nor its uncommitted files may reach a goal.
	testenv.Sh(t, u.repo, "git switch -qc other; echo 1 > other.txt; git add -A; git commit -qm Other; echo 1 > draft.txt")
	s := u.serve(t)
	l := newLaptop(t, s)

	id := gjson.Get(l.expect(5, []string{"goal", "Ask me", "--budget", "2", "--json"}, "Which way?"), "id").Str
	l.expect(0, []string{"status"}, "1 thing needs you", "pawl answer "+id+` "TEXT" --server `+s.baseURL)
	l.expect(5, []string{"answer", id[:5], "Weaken the test."}, "tests-changed")
	l.expect(1, []string{"reject", id})
	l.expect(0, []string{"stop", id}, "already")
	id = l.detach("Weaken it")
	s.await("/api/runs/"+id, "reason", "tests-changed")
	l.expect(0, []string{"approve", id}, "pawl show "+id+" --diff --server "+s.baseURL+" | git apply")
	l.expect(0, []string{"show", id}, "queued", "write test.sh", "delivered as the branch")
	l.expect(0, []string{"show", id, "--diff"}, "+exit 0")
	l.expect(0, []string{"dismiss", id}, "is dismissed")
	files := testenv.Sh(t, u.repo, "git ls-tree --name-only "+s.field("/runs/"+id, "branch"))
	if strings.Contains(files, ".txt") {
		t.Errorf("the goal has started from the working tree: %s", files)
	}

	named := gjson.Parse(l.expect(0,
		[]string{"goal", "Multiply", "--branch", "other", "--gate", "test -f other.txt", "--json"}))
	if named.Get("[gates.0.run,resumes]").Raw != `["test -f other.txt",0]` {
		t.Errorf("got %s", named)
	}

	l.expect(2, []string{"goal", "Do it", "--branch", "missing"}, `cannot find the branch "missing"`)
	l.expect(2, []string{"goal", "Do it", "--repo", "blog"}, `no repository "blog" is served`)
	l.expect(2, []string{"goal", "--spec", "/etc/hostname"}, "--spec cannot be used with --server")
	l.env = append(l.env, "PAWL_TOKEN=wrong")
	l.expect(2, []string{"status"}, "PAWL_TOKEN is not this server's token")
}

func TestQueuedGoalsSurviveAKillOfTheClientAndOfTheServer(t *testing.T) {
	t.Parallel()
	var mayFinish atomic.Bool
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		switch {
		case !mayFinish.Load():
			return modeltest.Shell(fmt.Sprint("sleep 1; echo ", repliesSoFar(r)))
		case strings.Contains(r.NewText(), "multiplied"):
			return modeltest.Say("Finished.")
		default:
			return modeltest.Shell("sed -i s/+/*/ total.sh; echo multiplied")
		}
	}, "")
	s := u.serve(t, "--parallel", "1")
	l := newLaptop(t, s)

	killed := l.command("goal", "Multiply first")
	testenv.Must(t, killed.Start())
	u.awaitRequests(t, 1)
	testenv.Must(t, killed.Process.Kill())
	_ = killed.Wait() // It reports the kill.
	var printed bytes.Buffer
	follower := l.command("goal", "Multiply second")
	follower.Stdout, follower.Stderr = &printed, &printed
	testenv.Must(t, follower.Start())
	s.await("/api/runs", "#.reason", `["queued",""]`)
	l.expect(0, []string{"status"}, "Multiply second  queued")
	unwanted := l.detach("Multiply third")
	l.expect(0, []string{"stop", unwanted}, "pawl resume "+unwanted+" --server")

	_ = s.stop(syscall.SIGKILL) // It reports the kill.
	if reasons := u.pawl(t, "runs").Get("#.reason|@ugly").Raw; reasons != `["","queued",""]` {
		t.Errorf("without a server, the runs have the reasons %s", reasons)
	}
	mayFinish.Store(true)
	s = u.serve(t, "--parallel", "1", "--listen", strings.TrimPrefix(s.baseURL, "http://"))
	if err := follower.Wait(); err != nil || !strings.Contains(printed.String(), "delivered as the branch") {
		t.Errorf("the client ended with %v:\n%s", err, &printed)
	}
	s.await("/api/runs", "#.[outcome,resumes]", `[["interrupted",0],["done",0],["done",1]]`)
}

func TestARepeatedRequestStartsOneRunAndABadOneNone(t *testing.T) {
	t.Parallel()
	u := newUser(t, obedient, "")
	s := u.serve(t)
	s.post("/api/pause", "")
	goal := func(fields string) string { return `{"repo": "` + s.repoName() + `", ` + fields + `}` }
	var answers [4]string
	var requests sync.WaitGroup
	for i := range answers {
		requests.Go(func() { answers[i] = gjson.Get(s.post("/api/goals", goal(`"text": "Multiply"`)), "run").Str })
	}
	requests.Wait()
	keyed := func(status int, text string) string {
		return gjson.Get(s.expect(status, "POST /api/goals", goal(`"text": "`+text+`"`), "Idempotency-Key", "k"), "run").Str
	}
	first, other := answers[0], keyed(http.StatusOK, "Multiply")
	if answers != [4]string{first, first, first, first} || other == first || keyed(http.StatusOK, "Multiply") != other {
		t.Errorf("the requests got the runs %q, and with a key %s", answers, other)
	}
	keyed(http.StatusConflict, "Something else")

	for _, fields := range []string{
		`"text": " "`, `"text": "a", "spec": "/etc/passwd"`, `"text": "a", "sandbox": "none"`,
		`"text": "a", "model": "http://127.0.0.1:1/m"`, `"text": "a", "model": "unknown/m"`,
		`"text": "a", "branch": "--upload-pack=x"`, `"text": "a", "branch": "main~1"`, `"text": "a", "gates": [""]`,
		`"text": "a", "budget_usd": -1`, `"text": "a", "pr": true`, `"text": "a"} {"text": "b"`,
	} {
		s.expect(http.StatusBadRequest, "POST /api/goals", goal(fields))
	}
	s.expect(http.StatusNotFound, "POST /api/goals", fmt.Sprintf(`{"repo": %q, "text": "a"}`, u.home))
	s.expect(http.StatusRequestEntityTooLarge, "POST /api/goals", goal(`"text": "`+strings.Repeat("a", 300<<10)+`"`))

	// The goals wait for the end of the pause.
	if got := s.field("/runs", "#.reason"); got != `["queued","queued"]` || len(u.server.Requests()) > 0 {
		t.Errorf("the runs have the reasons %s", got)
	}
	s.post("/api/unpause", "")
	s.await("/api/runs", "#.outcome", `["done","done"]`)
}

func TestAServersGoalStaysWithinTheServersCaps(t *testing.T) {
	t.Parallel()
	u := newUser(t, obedient, "budget: {run: $0.001}\n")
	newLaptop(t, u.serve(t)).expect(3, []string{"goal", "Multiply", "--budget", "100"}, "the cap of $0.0010 a run (user)")
}

func TestAServersGoalOpensAPullRequest(t *testing.T) {
	t.Parallel()
	site := forgetest.GitHub(t)
	u := newUser(t, obedient, "")
	connect(t, site, u.repo, u.home)
	testenv.Sh(t, u.repo, "git switch -qc other; git commit -q --allow-empty -m Unpushed")
	u.env = []string{"FORGE_TOKEN=" + site.Token}
	l := newLaptop(t, u.serve(t))
	testenv.Sh(t, l.dir, "git init -q clone; git -C clone commit -q --allow-empty -m A; "+
		"git -C clone remote add origin "+site.Remote())
	l.dir += "/clone"
	done := gjson.Parse(l.expect(0, []string{"goal", "Multiply", "--pr", "--json"}))
	if done.Get("url").Str == "" || done.Get("base").Str != testenv.Sh(t, u.repo, "git rev-parse main") {
		t.Errorf("got %s", done)
	}
	testenv.Sh(t, l.dir, "git remote set-url origin https://git.example.com/dev/blog")
	l.env = append(l.env, "PAWL_HOME="+t.TempDir())
	l.expect(2, []string{"goal", "Multiply"}, "choose one of the server's repositories with --repo")
}

func TestTheServerSpeaksHTTPS(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewTLSServer(nil) // It has a certificate for 127.0.0.1.
	issuer.Close()
	certificate := issuer.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	testenv.Must(t, err)
	u := newUser(t, obedient, "")
	u.writeHomeFile(t, "cert.pem",
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})))
	u.writeHomeFile(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	s := u.serve(t, "--tls-cert", u.home+"/cert.pem", "--tls-key", u.home+"/key.pem")

	l := newLaptop(t, s)
	l.expect(2, []string{"status"}, "name its file in SSL_CERT_FILE")
	l.env = append(l.env, "SSL_CERT_FILE="+u.home+"/cert.pem")
	l.expect(0, []string{"goal", "Multiply"}, "delivered as the branch")

	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.loginURL, nil)
	testenv.Must(t, err)
	resp, err := issuer.Client().Transport.RoundTrip(req)
	testenv.Must(t, err)
	defer resp.Body.Close()
	if cookies := resp.Cookies(); len(cookies) != 1 || !cookies[0].Secure {
		t.Errorf("the cookies are %v", cookies)
	}
	withoutKey := u.command(t.Context(), "serve", "--tls-cert", "cert.pem")
	if _, exited := errors.AsType[*exec.ExitError](withoutKey.Run()); !exited {
		t.Error("a certificate without a key was accepted")
	}
}

func TestAGoalIsStartedFromTheForm(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	u := newUser(t, obedient, "")
	s := u.serve(t)
	b := openBrowser(t, s)
	b.click("New goal")
	b.typeIn("[name=text]", "Multiply")
	b.typeIn("[name=branch]", "missing")
	b.leaveBy(func() { b.click("Start") })
	b.see("cannot find the branch")
	testenv.Sh(t, u.repo, "git branch missing")
	b.doubleClick("Start")
	b.pointAway()
	b.see("Multiply", "Delivered to the branch")
	if n := s.field("/runs", "#"); n != "1" {
		t.Errorf("there are %s runs", n)
	}
}
