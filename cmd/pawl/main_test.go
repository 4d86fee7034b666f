package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"pawl/internal/disk"
	"pawl/internal/forge/forgetest"
	"pawl/internal/model/modeltest"
	"pawl/internal/pattern/deps/depstest"
	"pawl/internal/sandbox"
	"pawl/internal/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"pawl": func() {
		armCrash()
		main()
	}})
}

// TestScenarios drives the program as a user would. testdata/README.md describes the scripts' commands.
func TestScenarios(t *testing.T) { runScripts(t, "testdata/scenarios", nil) }

// TestToolchains builds real projects in the sandbox, with packages from the machine's own registries.
func TestToolchains(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles, and downloads packages: `make test-toolchains` runs it")
	}
	runScripts(t, "testdata/toolchains", nil)
}

// shop is the repository of every script that does not bring its own. Its one gate is red.
var shop = map[string]string{
	"repo/total.sh": "total() { echo $(($1 + $2)); }\n",
	"repo/test.sh": ". ./total.sh\n" +
		`[ "$(total 2 3)" = 6 ] || { echo "FAIL: 2 at 3 gave $(total 2 3)"; exit 1; }` + "\n",
	"repo/.pawl/config.yaml": "gates:\n  test: sh test.sh\n",
}

func userConfig(url string) string {
	return fmt.Sprintf(`model: mock/m
providers:
  mock: {api: anthropic, base_url: %q, key_env: MOCK_KEY}
  chat: {api: openai-chat, base_url: "%[1]s/v1", key_env: MOCK_KEY}
  responses: {api: openai-responses, base_url: "%[1]s/v1", key_env: MOCK_KEY}
  google: {api: gemini, base_url: %[1]q, key_env: MOCK_KEY}
  hasty: {api: anthropic, base_url: %[1]q, idle_timeout: 2s}
  brief: {api: anthropic, base_url: %[1]q, retry_for: 1s}
models:
  mock/m: {price: {input: 3, output: 15}}
  mock/small: {price: {input: 3, output: 15}, context: 8000}
  mock/free: {price: {input: 0, output: 0}}
  chat/m: {price: {input: 3, output: 15}}
  responses/m: {price: {input: 3, output: 15}}
  google/m: {price: {input: 3, output: 15}}
  brief/m: {price: {input: 3, output: 15}}
  hasty/m: {price: {input: 3, output: 15}}
`, url)
}

// world is the state of one script.
type world struct {
	t        testscript.T
	server   *modeltest.Server
	model    scriptedModel
	registry *depstest.Server
	site     *forgetest.Site
	// looked is the number of calls that the forge had received at the last `forge look`.
	looked int
	// result is the JSON that the command `json` checks.
	result string
	// printed is all that the last command printed.
	printed string
	// guide holds the blocks of a guide that have not been followed yet.
	guide []block
}

type worldKey struct{}

// command is a command of the scripts. negated is true after a leading "!".
type command func(w *world, ts *testscript.TestScript, negated bool, args []string)

var commands = map[string]command{
	"json": (*world).json,
	"sent": (*world).sent,
	"body": (*world).body,
	"sh":   (*world).sh,

	"reply":   positive((*world).reply),
	"repeat":  positive((*world).repeat),
	"cycle":   positive((*world).cycle),
	"keep":    positive((*world).keep),
	"lane":    positive((*world).lane),
	"play":    positive((*world).play),
	"exits":   positive((*world).exits),
	"advised": positive((*world).advised),
	"calls":   positive((*world).calls),
	"await":   positive((*world).await),
	"need":    positive((*world).need),
	"commit":  positive((*world).commit),
	"publish": positive((*world).publish),
	"outage":  positive((*world).outage),
	"forge":   positive((*world).forge),
	"follow":  positive((*world).follow),
	"page":    positive((*world).page),
}

// positive makes a command fail if it is negated, so that a "!" is never ignored.
func positive(c command) command {
	return func(w *world, ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		c(w, ts, false, args)
	}
}

// runScripts runs a directory of scripts. extend, if set, adds to the world of each.
func runScripts(t *testing.T, dir string, extend func(*testscript.Env, *world)) {
	t.Helper()
	t.Parallel()
	params := testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		ContinueOnError:     os.Getenv("PAWL_TEST_CONTINUE") != "",
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){},
		Setup: func(env *testscript.Env) error {
			err := setUp(env)
			if err == nil && extend != nil {
				extend(env, env.Values[worldKey{}].(*world))
			}
			return err
		},
	}
	for name, c := range commands {
		params.Cmds[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			c(ts.Value(worldKey{}).(*world), ts, negated, args)
		}
	}
	testscript.Run(t, params)
}

func setUp(env *testscript.Env) error {
	w := &world{t: env.T(), server: modeltest.Start(modeltest.Sequence(unscripted))}
	env.Values[worldKey{}] = w
	env.Defer(w.server.Close)
	env.Defer(func() {
		if err := w.model.finish(w.server); err != nil {
			w.t.Fatal(err)
		}
	})
	env.Vars = append(env.Vars, testenv.Env()[1:]...)
	env.Vars = append(env.Vars,
		"HOME="+env.WorkDir+"/home",
		"PAWL_HOME="+env.WorkDir+"/pawl",
		"MOCK_KEY=sk-mock-0123456789",
		"URL="+w.server.URL,
		"HOST="+strings.TrimPrefix(w.server.URL, "http://"))
	files := map[string]string{"pawl/config.yaml": userConfig(w.server.URL), "home/.keep": ""}
	env.Cd = filepath.Join(env.WorkDir, "project")
	if _, err := os.Stat(env.Cd); err != nil {
		env.Cd = filepath.Join(env.WorkDir, "repo")
		for name, content := range shop {
			if _, err := os.Stat(filepath.Join(env.WorkDir, name)); err != nil {
				files[name] = content
			}
		}
	}
	if err := disk.WriteFiles(env.WorkDir, files); err != nil {
		return err
	}
	cmd := exec.Command("sh", "-c", "git init -q -b main && git add -A && git commit -qm first")
	cmd.Dir, cmd.Env = env.Cd, testenv.Env()
	return cmd.Run()
}

// await waits until the model has received some number of requests, or until a shell command succeeds.
func (w *world) await(ts *testscript.TestScript, _ bool, args []string) {
	ready := func() bool { return ts.Exec("sh", "-c", args[0]) == nil }
	if n, err := strconv.Atoi(args[0]); err == nil {
		ready = func() bool { return len(w.server.Requests()) >= n }
	}
	for deadline := time.Now().Add(time.Minute); !ready(); time.Sleep(40 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("still waiting for %s", args[0])
		}
	}
}

func (w *world) need(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range args {
		var err error
		switch name {
		case "bubblewrap", "landlock":
			_, err = sandbox.Choose(context.Background(), sandbox.Mode(name), os.Getenv("PATH"))
		case "servers":
			// They are where `make test-servers` puts them.
			dir, _ := filepath.Abs("../../.cache/servers")
			ts.Setenv("SERVERS", dir)
			_, err = os.Stat(filepath.Join(dir, "mcp/node_modules/.bin/mcp-server-everything"))
			if _, redisErr := os.Stat(filepath.Join(dir, "redis/bin/redis-server")); err != nil || redisErr != nil {
				err = errors.New("Redis and an MCP server, which `make test-servers` installs")
			}
		case "machine":
			for _, entry := range machineEnv() {
				name, value, _ := strings.Cut(entry, "=")
				ts.Setenv(name, value)
			}
		default:
			_, err = exec.LookPath(name)
		}
		if err != nil {
			testenv.Missing(w.t, err)
		}
	}
}

// machineEnv returns the variables for the user's own toolchains and registries. No model's variable is among them.
func machineEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !machineVariable.MatchString(name)
	})
}

var machineVariable = regexp.MustCompile(`(?i)^(HOME|GO(PROXY|SUMDB|FLAGS)|` +
	`(PIP|UV|NPM_CONFIG|COREPACK|CARGO|RUSTUP|PYENV|SSL_CERT)_.*|NODE_EXTRA_CA_CERTS|.*_PROXY|.*_CA_BUNDLE)$`)

func (*world) sh(ts *testscript.TestScript, neg bool, args []string) {
	if err := ts.Exec("sh", "-ec", args[0]); (err != nil) != neg {
		ts.Fatalf("error: %v", err)
	}
}

func (w *world) commit(ts *testscript.TestScript, _ bool, args []string) {
	w.sh(ts, false, []string{strings.Join(append(args, "git add -A && git commit -qm change"), "\n")})
}
