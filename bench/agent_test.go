package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"pawl/internal/run"
	"pawl/internal/testenv"
)

// All are given this model, and are billed at its prices for each token.
const (
	model                   = "claude-sonnet-4-6"
	inputPrice, outputPrice = 3 * run.Dollar / 1e6, 15 * run.Dollar / 1e6
)

// agent is a program to measure.
type agent struct {
	name string
	// command gives it a task, and capFlag a cap in dollars, if it has one.
	command []string
	capFlag string
	// shell names its tool for commands.
	shell string
	// settings are the files of its home folder. %s stands for the model's address.
	settings map[string]string
}

// pawl is given as many steps in a round as it needs, since its peers have no rounds.
func pawl(b *testing.B) agent {
	b.Helper()
	return agent{
		name: "Pawl", shell: "shell", capFlag: "--budget",
		command: []string{testenv.Build(b, "pawl/cmd/pawl"), "goal", "Count", "--gate", "true", "--steps", "1000", "--budget", "1000"},
		settings: map[string]string{".config/pawl/config.yaml": "model: anthropic/" + model + "\nproviders: {anthropic: {base_url: %q}}\n" +
			"models: {anthropic/" + model + ": {price: {input: 3, output: 15}, context: 200000}}\n"},
	}
}

// peers are the fastest agents known. Neither has a sandbox here.
func peers(b *testing.B) []agent {
	b.Helper()
	installed := func(name string) string {
		path, _ := filepath.Abs("../.cache/servers/peers/node_modules/.bin/" + name)
		if _, err := exec.LookPath(path); err != nil {
			testenv.Missing(b, fmt.Errorf("%s, which `make bench-peers` installs", name))
		}
		return path
	}
	return []agent{{
		name: "`claude --bare`", shell: "Bash", capFlag: "--max-budget-usd",
		command: []string{installed("claude"), "--bare", "-p", "Count", "--model", model, "--allowedTools", "Bash", "--output-format", "json"},
	}, {
		name: "pi", shell: "bash",
		command:  []string{installed("pi"), "--provider", "anthropic", "--model", model, "-p", "Count"},
		settings: map[string]string{".pi/agent/models.json": `{"providers": {"anthropic": {"baseUrl": %q}}}`},
	}}
}

// quiet keeps the peers from asking any server but the model's.
var quiet = []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "PI_OFFLINE=1", "PI_TELEMETRY=0"}
