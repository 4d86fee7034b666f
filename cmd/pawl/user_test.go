package main

import (
	"context"
	"database/sql"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/disk"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// user is a home directory, a repository and a scripted model, for tests that a script cannot express.
type user struct {
	program string
	home    string
	repo    string
	server  *modeltest.Server
	// env is added to the environment of every command.
	env []string
}

// newUser returns a user whose repository is the shop. config is appended to the user's configuration.
func newUser(tb testing.TB, script modeltest.Script, config string) user {
	tb.Helper()
	server := modeltest.Start(script)
	tb.Cleanup(server.Close)
	files := map[string]string{}
	for name, content := range shop {
		files[strings.TrimPrefix(name, "repo/")] = content
	}
	home := testenv.Dir(tb, map[string]string{"config.yaml": userConfig(server.URL) + config})
	return user{program: "pawl", home: home, repo: testenv.Repo(tb, files), server: server}
}

// command prepares a pawl command that prints JSON.
func (u user) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, u.program, append(args, "--json")...)
	cmd.Dir = u.repo
	cmd.Env = append(testenv.Env(), "PAWL_HOME="+u.home, "HOME="+u.home, "MOCK_KEY=sk-mock-0123456789")
	cmd.Env = append(cmd.Env, u.env...)
	return cmd
}

// pawl runs a command and returns the JSON that it printed. The test fails if the command reports an error.
func (u user) pawl(tb testing.TB, args ...string) gjson.Result {
	tb.Helper()
	var stderr strings.Builder
	cmd := u.command(tb.Context(), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if !gjson.ValidBytes(out) || gjson.GetBytes(out, "error").Exists() {
		tb.Errorf("pawl %s: %v\n%s", args, err, &stderr)
	}
	return gjson.ParseBytes(out)
}

// output runs a command that may fail, and returns its standard output and standard error together.
func (u user) output(tb testing.TB, args ...string) string {
	out, _ := u.command(tb.Context(), args...).CombinedOutput() // The caller checks the output or the effects.
	return string(out)
}

func (u user) latestRunID(tb testing.TB) string {
	tb.Helper()
	return u.pawl(tb, "runs").Get("0.id").Str
}

// awaitRequests waits until the model has received at least n requests.
func (u user) awaitRequests(tb testing.TB, n int) {
	tb.Helper()
	deadline := time.Now().Add(time.Minute)
	for len(u.server.Requests()) < n {
		if time.Now().After(deadline) {
			tb.Fatalf("the model got %d requests, want %d", len(u.server.Requests()), n)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (u user) writeRepoFile(tb testing.TB, name, content string) {
	tb.Helper()
	testenv.Must(tb, disk.WriteFiles(u.repo, map[string]string{name: content}))
}

func (u user) writeHomeFile(tb testing.TB, name, content string) {
	tb.Helper()
	testenv.Must(tb, disk.WriteFiles(u.home, map[string]string{name: content}))
}

// commitLoops commits loops at level L1. loops maps the name of each loop to its additional settings.
func (u user) commitLoops(tb testing.TB, loops map[string]string) {
	tb.Helper()
	for name, settings := range loops {
		declaration := "---\nlevel: L1\nbudget: {run: $1}\n" + settings + "\n---\nLook at " + name + ".\n"
		u.writeRepoFile(tb, ".pawl/loops/"+name+".md", declaration)
	}
	testenv.Sh(tb, u.repo, "git add -A && git commit -qm loops")
}

func (u user) ledgerPath() string { return filepath.Join(u.home, "state/ledger.db") }

// alterLedger runs SQL statements in the user's ledger.
func (u user) alterLedger(tb testing.TB, statements string) {
	tb.Helper()
	execSQL(tb, u.ledgerPath(), statements)
}

// execSQL runs statements in a SQLite file, which it creates if necessary.
func execSQL(tb testing.TB, path, statements string) {
	tb.Helper()
	db, err := sql.Open("sqlite", path)
	testenv.Must(tb, err)
	_, err = db.ExecContext(tb.Context(), statements)
	testenv.Must(tb, errors.Join(err, db.Close()))
}

// sampleSize returns small under -short, and full otherwise. A soak always gets the full size.
func sampleSize(small, full int) int {
	if testing.Short() && !testenv.Soak() {
		return small
	}
	return full
}

// toolCall returns a reply that calls one tool with the given JSON input.
func toolCall(name, input string) modeltest.Reply {
	return modeltest.Reply{Calls: []modeltest.Call{{Name: name, Input: input}}}
}

// fixTotal returns the reply that fixes the bug in the shop.
func fixTotal() modeltest.Reply {
	return modeltest.Use("edit", "path", "total.sh", "old", "+", "new", "*")
}

// repliesSoFar counts the model's earlier replies in the conversation of a request.
func repliesSoFar(r modeltest.Request) int {
	return len(r.Get(`messages.#(role=assistant)#`).Array())
}

// usageFor returns a plausible usage for a request whose reply has the given number of output tokens.
func usageFor(r modeltest.Request, output int64) *run.Tokens {
	return &run.Tokens{Input: int64(len(r.Body) / 4), Output: output}
}

// mockCost returns the cost of a usage at the prices of mock/m.
func mockCost(usage *run.Tokens) run.Money {
	return run.Money(usage.Input*3000 + usage.Output*15000)
}
