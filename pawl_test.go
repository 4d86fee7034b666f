package pawl_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pawl"
	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// scripted returns an agent in a new repository, with a scripted model on loopback.
func scripted(t *testing.T, replies ...modeltest.Reply) (pawl.Agent, *modeltest.Server) {
	t.Helper()
	server := modeltest.Start(modeltest.Sequence(replies...))
	t.Cleanup(server.Close)
	home := testenv.Dir(t, map[string]string{"config.yaml": fmt.Sprintf(
		"model: mock/m\nproviders: {mock: {api: anthropic, base_url: %q}}\n"+
			"models: {mock/m: {price: {input: 3, output: 15}}}", server.URL)})
	repo := testenv.Repo(t, map[string]string{".pawl/config.yaml": "gates: {test: test ! -e broken}"})
	return pawl.Agent{Dir: repo, Env: append(testenv.Env(), "PAWL_HOME="+home, "HOME="+home)}, server
}

func TestAnExternalModuleBuildsAndRunsTheExample(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	agent, _ := scripted(t,
		modeltest.Use("owner", "Path", "a.go"),
		modeltest.Use("delegate", "agent", "researcher", "task", "Look."), modeltest.Say("Seen."),
		modeltest.Use("delegate", "agent", "implementer", "task", "Write."),
		modeltest.Use("write", "path", "a.go", "content", "a"), modeltest.Say("Written."),
		modeltest.Say("Done, falsely."),
		modeltest.Use("write", "path", "CHANGELOG.md", "content", "a"), modeltest.Say("Done."))
	here, err := os.Getwd()
	testenv.Must(t, err)
	module := testenv.Dir(t, nil)
	build := exec.CommandContext(t.Context(), "sh", "-ec", `
		cp "$0/examples/supervisor/main.go" "$0/go.mod" "$0/go.sum" .
		go mod edit -module outside -require pawl@v0.0.0 -replace "pawl=$0"; CGO_ENABLED=0 go build -o example .`, here)
	build.Dir = module
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	example := exec.CommandContext(t.Context(), filepath.Join(module, "example"), "Add a file")
	example.Dir = agent.Dir
	example.Env = agent.Env
	output, err := example.CombinedOutput()
	want := regexp.MustCompile(`(?s)main: owner.*main/researcher@2: done.*main/implementer@3: write a.go.*` +
		`write CHANGELOG.md.*\ndone pawl/add-a-file`)
	if !want.Match(output) || err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestARunResumesOnlyWithItsGoCode(t *testing.T) {
	t.Parallel()
	agent, server := scripted(t,
		modeltest.Use("twice", "N", "one"),
		modeltest.Reply{Calls: []modeltest.Call{{Name: "twice", Input: `{"N": 21}`}}},
		modeltest.Shell("ln -s /etc/passwd answer"), modeltest.Say("Done."))
	bare := agent
	double := func(_ context.Context, in struct{ N int }) (string, error) { return fmt.Sprint(2 * in.N), nil }
	agent.Tools = []pawl.Tool{pawl.NewTool("twice", "Double a number.", double)}
	agent.Gates = []pawl.Gate{pawl.NewGate("answer", func(_ context.Context, files fs.FS) error {
		_, err := fs.ReadFile(files, "answer")
		return err
	})}
	result, err := agent.Goal(t.Context(), "Answer")
	testenv.Must(t, err)
	requests := server.Requests()
	if result.Reason != "gate" || !strings.Contains(requests[1].NewText(), "does not fit") ||
		requests[2].NewText() != "42\n" || !strings.Contains(requests[4].NewText(), "escapes") {
		t.Fatalf("%+v\n%s", result, requests[len(requests)-1].Body)
	}

	bare.Tools = agent.Tools
	_, err = bare.Resume(t.Context(), result.ID, "Write it.")
	if err == nil || !strings.Contains(err.Error(), "written in Go") {
		t.Errorf("without its gate: %v", err)
	}
	server.Play(modeltest.Sequence(modeltest.Shell("rm answer; echo 42 > answer"), modeltest.Say("Done.")))
	result, err = agent.Resume(t.Context(), result.ID, "Write it.")
	if err != nil || result.Outcome != pawl.Done || result.Cost <= 0 {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestMistakesCostNothing(t *testing.T) {
	t.Parallel()
	nothing := func(context.Context, struct{}) (string, error) { return "", errors.ErrUnsupported }
	for want, spoil := range map[string]func(*pawl.Agent){
		"negative":         func(a *pawl.Agent) { a.Steps = -1 },
		`"-1`:              func(a *pawl.Agent) { a.Budget = -1 },
		"cannot be called": func(a *pawl.Agent) { a.Tools = []pawl.Tool{pawl.NewTool("shell", "", nothing)} },
		"needs a command":  func(a *pawl.Agent) { a.Gates = []pawl.Gate{pawl.Command(" ")} },
		"is missing":       func(a *pawl.Agent) { a.Subagents = []pawl.Subagent{{Name: "reviewer"}} },
	} {
		agent, server := scripted(t, modeltest.Say("Done."))
		spoil(&agent)
		_, err := agent.Goal(t.Context(), "Work")
		if err == nil || !strings.Contains(err.Error(), want) || len(server.Requests()) > 0 {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
