package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"pawl/internal/run"
	"pawl/internal/testenv"
)

// Every agent uses this model, and is billed at these prices per token.
const (
	model       = "claude-sonnet-4-6"
	inputPrice  = 3 * run.Dollar / 1e6
	outputPrice = 15 * run.Dollar / 1e6
)

// agent is a program to measure.
type agent struct {
	name string
	// command is the command line that gives the agent a task.
	command []string
	// capFlag is the flag that sets a cap in dollars. It is empty if the agent has no cap.
	capFlag string
	// shellTool is the name of the agent's tool that runs commands.
	shellTool string
	// settings holds the files of the agent's home directory, as format strings that accept the model's URL.
	settings map[string]string
}

const pawlConfigFile = ".config/pawl/config.yaml"

// buildPawl builds Pawl. Its command allows as many steps in one round as a benchmark needs, because the other agents
// have no rounds.
func buildPawl(b *testing.B) agent {
	b.Helper()
	program := testenv.Build(b, "pawl/cmd/pawl")
	config := "model: anthropic/" + model + "\n" +
		"providers: {anthropic: {base_url: %q}}\n" +
		"models: {anthropic/" + model + ": {price: {input: 3, output: 15}, context: 200000}}\n"
	return agent{
		name:      "Pawl",
		command:   []string{program, "goal", "Count", "--gate", "true", "--steps", "1000", "--budget", "1000"},
		capFlag:   "--budget",
		shellTool: "shell",
		settings:  map[string]string{pawlConfigFile: config},
	}
}

// pawlAndPeers returns Pawl, followed by the fastest other agents that are known. Those run without a sandbox.
func pawlAndPeers(b *testing.B) []agent {
	b.Helper()
	return []agent{buildPawl(b), {
		name: "`claude --bare`",
		command: []string{
			peerPath(b, "claude"), "--bare", "-p", "Count",
			"--model", model, "--allowedTools", "Bash", "--output-format", "json",
		},
		capFlag:   "--max-budget-usd",
		shellTool: "Bash",
	}, {
		name:      "pi",
		command:   []string{peerPath(b, "pi"), "--provider", "anthropic", "--model", model, "-p", "Count"},
		shellTool: "bash",
		settings:  map[string]string{".pi/agent/models.json": `{"providers": {"anthropic": {"baseUrl": %q}}}`},
	}}
}

func peerPath(b *testing.B, name string) string {
	b.Helper()
	path, err := filepath.Abs("../.cache/servers/peers/node_modules/.bin/" + name)
	testenv.Must(b, err)
	if _, err := exec.LookPath(path); err != nil {
		testenv.Missing(b, fmt.Errorf("%s, which `make bench-peers` installs", name))
	}
	return path
}

// offlineEnv stops the other agents from contacting any server except the model.
var offlineEnv = []string{
	"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
	"DISABLE_TELEMETRY=1",
	"DISABLE_AUTOUPDATER=1",
	"PI_OFFLINE=1",
	"PI_TELEMETRY=0",
}
