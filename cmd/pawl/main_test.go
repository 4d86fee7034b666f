package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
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
	"github.com/tidwall/gjson"

	"pawl/internal/disk"
	"pawl/internal/forge/forgetest"
	"pawl/internal/model/modeltest"
	"pawl/internal/pattern/deps/depstest"
	"pawl/internal/run"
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
	"repo/total.sh":          "total() { echo $(($1 + $2)); }\n",
	"repo/test.sh":           ". ./total.sh\n[ \"$(total 2 3)\" = 6 ] || { echo \"FAIL: 2 at 3 gave $(total 2 3)\"; exit 1; }\n",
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
	registry *depstest.Server
	site     *forgetest.Site
	looked   int
	replies  []modeltest.Reply
	cycling  bool
	result   string
	// guide holds the blocks that are still to be followed.
	guide []block
}

type worldKey struct{}

// runScripts runs a folder of scripts. more may add to each one's world.
func runScripts(t *testing.T, dir string, more func(*testscript.Env, *world)) {
	t.Helper()
	t.Parallel()
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for name, command := range map[string]func(*world, *testscript.TestScript, bool, []string){
		"reply": (*world).reply, "play": (*world).play, "cycle": (*world).cycle, "exits": (*world).exits, "json": (*world).json,
		"calls": (*world).calls, "sent": (*world).sent, "body": (*world).body, "await": (*world).await,
		"need": (*world).need, "sh": (*world).sh, "commit": (*world).commit,
		"publish": (*world).publish, "outage": (*world).outage, "forge": (*world).forge, "follow": (*world).follow,
	} {
		commands[name] = func(ts *testscript.TestScript, neg bool, args []string) {
			command(ts.Value(worldKey{}).(*world), ts, neg, args)
		}
	}
	testscript.Run(t, testscript.Params{Dir: dir, Cmds: commands, RequireExplicitExec: true, Setup: func(env *testscript.Env) error {
		err := setUp(env)
		if err == nil && more != nil {
			more(env, env.Values[worldKey{}].(*world))
		}
		return err
	}})
}

func setUp(env *testscript.Env) error {
	w := &world{t: env.T(), server: modeltest.Start(modeltest.Sequence(unscripted))}
	env.Values[worldKey{}] = w
	env.Defer(w.server.Close)
	env.Vars = append(env.Vars, testenv.Env()[1:]...)
	env.Vars = append(env.Vars, "HOME="+env.WorkDir+"/home", "PAWL_HOME="+env.WorkDir+"/pawl", "MOCK_KEY=sk-mock-0123456789", "URL="+w.server.URL, "HOST="+strings.TrimPrefix(w.server.URL, "http://"))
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

var unscripted = modeltest.Reply{Status: http.StatusTeapot, Body: "the script gave no reply"}

func (w *world) reply(ts *testscript.TestScript, _ bool, args []string) {
	var reply modeltest.Reply
	switch lines := strings.NewReplacer(`\n`, "\n"); args[0] {
	case "say":
		reply = modeltest.Say(args[1])
	case "shell":
		reply = modeltest.Shell(args[1])
	case "write":
		reply = modeltest.Use("write", "path", args[1], "content", lines.Replace(args[2]))
	case "edit":
		reply = modeltest.Use("edit", "path", args[1], "old", lines.Replace(args[2]), "new", lines.Replace(args[3]))
	case "ask":
		reply = modeltest.Use("ask_human", "question", args[1])
	case "yes", "no":
		reply.Calls = []modeltest.Call{{Name: "verdict", Input: fmt.Sprintf(`{"pass": %t, "reason": %q}`, args[0] == "yes", args[1])}}
	case "call":
		for pair := range slices.Chunk(args[1:], 2) {
			reply.Calls = append(reply.Calls, modeltest.Call{Name: pair[0], Input: pair[1]})
		}
	case "file":
		reply = modeltest.Say(ts.ReadFile(args[1]))
		reply.Usage = &run.Tokens{Input: 10, Output: 10} // Whatever its length.
	case "fix":
		reply = modeltest.Use("edit", "path", "total.sh", "old", "+", "new", "*")
	}
	if last := args[len(args)-1]; strings.HasPrefix(last, `{"`) && args[0] != "write" && args[0] != "call" {
		ts.Check(json.Unmarshal([]byte(last), &reply))
	}
	w.replies = append(w.replies, reply)
}

// cycle has the model give the queued replies over and over, until it is given others.
func (w *world) cycle(*testscript.TestScript, bool, []string) {
	replies := w.replies
	w.replies, w.cycling = nil, true
	w.server.Play(func(r modeltest.Request) modeltest.Reply { return replies[r.N%len(replies)] })
}

func (w *world) play(*testscript.TestScript, bool, []string) {
	if w.cycling = w.cycling && w.replies == nil; w.cycling {
		return
	}
	if len(w.replies) == 0 {
		w.replies = []modeltest.Reply{unscripted}
	}
	script := modeltest.Sequence(w.replies...)
	w.replies = nil
	w.server.Play(func(r modeltest.Request) modeltest.Reply {
		reply := script(r)
		if len(reply.Calls) == 1 {
			reply.Calls = []modeltest.Call{{Name: reply.Calls[0].Name, Input: strings.ReplaceAll(reply.Calls[0].Input, "{n}", strconv.Itoa(r.N))}}
		}
		return reply
	})
}

func (w *world) exits(ts *testscript.TestScript, _ bool, args []string) {
	w.play(ts, false, nil)
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...)); ok {
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
	w.result = ts.ReadFile("stdout")
	if strings.Contains(strings.Join(args, " "), "--json") && !json.Valid([]byte(w.result)) {
		ts.Fatalf("standard output is not one JSON value")
	}
	if id := gjson.Get(w.result, "id").Str; id != "" {
		ts.Setenv("RUN", id)
		ts.Setenv("BRANCH", gjson.Get(w.result, "branch").Str)
	}
}

func match(ts *testscript.TestScript, neg bool, what, got, pattern string) {
	if regexp.MustCompile("(?m)"+pattern).MatchString(got) == neg {
		ts.Fatalf("%s: match for %#q is %t in:\n%s", what, pattern, neg, got)
	}
}

func (w *world) json(ts *testscript.TestScript, neg bool, args []string) {
	for _, check := range args {
		at := strings.IndexAny(check, "=~<>")
		got, want := gjson.Get(w.result, check[:at]), check[at+1:]
		if check[at] == '~' {
			match(ts, neg, check[:at], got.String(), want)
			continue
		}
		number := gjson.Parse(want).Float()
		holds := map[byte]bool{'=': got.String() == want, '<': got.Float() < number, '>': got.Float() > number}[check[at]]
		if !got.Exists() || holds == neg {
			ts.Fatalf("%s does not hold: the value is %s", check, got.Raw)
		}
	}
}

func (w *world) calls(ts *testscript.TestScript, _ bool, args []string) {
	if got := len(w.server.Requests()); strconv.Itoa(got) != args[0] {
		ts.Fatalf("the model got %d requests, want %s", got, args[0])
	}
}

func (w *world) request(ts *testscript.TestScript, number string) modeltest.Request {
	n, err := strconv.Atoi(number)
	ts.Check(err)
	requests := w.server.Requests()
	if n > len(requests) {
		ts.Fatalf("the model got only %d requests", len(requests))
	}
	return requests[n-1]
}

func (w *world) sent(ts *testscript.TestScript, neg bool, args []string) {
	match(ts, neg, "request "+args[0], w.request(ts, args[0]).News(), args[1])
}

func (w *world) body(ts *testscript.TestScript, neg bool, args []string) {
	match(ts, neg, args[1], w.request(ts, args[0]).Get(args[1]).String(), args[2])
}

func (w *world) await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if n, err := strconv.Atoi(args[0]); err == nil && len(w.server.Requests()) >= n || err != nil && ts.Exec("sh", "-c", args[0]) == nil {
			return
		}
	}
	ts.Fatalf("still waiting for %s", args[0])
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
			// The toolchains and registry settings are the user's own. No model's variable is among them.
			for _, entry := range os.Environ() {
				if name, value, _ := strings.Cut(entry, "="); machineVariable.MatchString(name) {
					ts.Setenv(name, value)
				}
			}
		default:
			_, err = exec.LookPath(name)
		}
		if err != nil {
			testenv.Missing(w.t, err)
		}
	}
}

var machineVariable = regexp.MustCompile(`(?i)^(HOME|GO(PROXY|SUMDB|FLAGS)|(PIP|UV|NPM_CONFIG|COREPACK|CARGO|RUSTUP|PYENV|SSL_CERT)_.*|NODE_EXTRA_CA_CERTS|.*_PROXY|.*_CA_BUNDLE)$`)

func (*world) sh(ts *testscript.TestScript, neg bool, args []string) {
	if err := ts.Exec("sh", "-ec", args[0]); (err != nil) != neg {
		ts.Fatalf("error: %v", err)
	}
}

func (w *world) commit(ts *testscript.TestScript, _ bool, args []string) {
	w.sh(ts, false, []string{strings.Join(append(args, "git add -A && git commit -qm change"), "\n")})
}
