package config

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"pawl/internal/run"
)

// Repo is a repository's configuration. The key table in this file describes each field.
//
// Its JSON is hashed along with [Loop], so the same rules apply to its fields.
type Repo struct {
	// File is the path of the configuration from the repository's root, or "" if there is none.
	File string `json:"-"`
	// Setup is nil if Pawl should detect the setup command.
	Setup *string `json:"Setup"`
	// Gates is nil if Pawl should detect the gates.
	Gates []run.Gate `json:"Gates"`

	Protect  []string      `json:"Protect"`
	Tests    []string      `json:"Tests"`
	Budget   run.Budget    `json:"Budget"`
	Model    string        `json:"Model"`
	Effort   run.Effort    `json:"Effort,omitempty"`
	Network  *Network      `json:"Network"`
	Sidecars []run.Sidecar `json:"Sidecars,omitempty"`
	// Notify is nil if all of the user's webhooks are notified.
	Notify []string `json:"-"`
	// Base is the branch that loops start from.
	Base string `json:"Base"`
	// AllowRed lets the tests that fail on the base go on failing.
	AllowRed bool `json:"AllowRed,omitzero"`
	// Commit is nil unless the file sets it.
	Commit *run.CommitStyle `json:"Commit,omitzero"`
	// PullRequest is nil unless the file sets it.
	PullRequest *run.PullSettings `json:"PullRequest,omitzero"`
	// Proof and ProofTime are zero unless the file sets them.
	Proof     run.ProofMode `json:"Proof,omitzero"`
	ProofTime time.Duration `json:"ProofTime,omitzero"`
	Tries
}

// LoadRepo reads the configuration of the working tree at root. If there is no such file, it returns the defaults.
func LoadRepo(root string) (Repo, error) {
	var r Repo
	var err error
	r.File, err = loadConfig(filepath.Join(root, Dir), root, r.table())
	return r, err
}

func (r *Repo) table() table {
	var steps []string
	setup := then(renamed{list(&steps, stringType), "list of commands"}, func() error {
		r.Setup = new(JoinSetup(steps))
		return nil
	})
	return tableOf(append([]key{
		{
			name:      "setup",
			value:     setup,
			about:     "Commands that install the dependencies, in order. `\"\"` means no setup.",
			byDefault: "detected",
			example:   "go mod download",
		},
		{
			name:      "gates",
			value:     gates(&r.Gates),
			about:     "Commands that must exit 0 before a change is delivered.",
			byDefault: "detected",
			example:   "{test: go test ./..., vet: {run: go vet ./..., timeout: 5m}}",
		},
		{
			name:      "allow_red",
			value:     one(&r.AllowRed, boolType),
			about:     aboutAllowRed,
			byDefault: "`false`",
		},
		proofKey(&r.Proof, "`report`"),
		proofTimeKey(&r.ProofTime, "three times the time of the gates, and at least 1m"),
		{
			name:      "commit",
			value:     commitStyle(&r.Commit),
			about:     "How delivered commits are written.",
			byDefault: "unsigned, by Pawl",
			example:   `{prefix: "fix: ", author: user, sign: true}`,
		},
		pullRequestKey(&r.PullRequest, "nothing"),
		{
			name:      "protect",
			value:     list(&r.Protect, globType),
			about:     "Files that no agent may change, in addition to `.pawl/` and CI definitions.",
			byDefault: "none",
			example:   "[migrations/**]",
		},
		{
			name:      "tests",
			value:     list(&r.Tests, globType),
			about:     "Files that count as tests because they decide a gate, in addition to the usual test files.",
			byDefault: "none",
			example:   "[golden/**]",
		},
		{
			name:      "budget",
			value:     budget(&r.Budget, noRunCap),
			about:     "Spend caps for all runs in this repository together. A cap of zero allows no spend.",
			byDefault: "no cap",
			example:   "{day: $10, month: $100}",
		},
		{
			name:      "model",
			value:     one(&r.Model, modelType),
			about:     "The model to use, unless a flag or the loop chooses one.",
			byDefault: "your `model`",
			example:   "anthropic/claude-haiku-5-5",
		},
		{
			name:      "effort",
			value:     one(&r.Effort, effortType),
			about:     "How hard the model thinks, unless a flag or the loop chooses an effort.",
			byDefault: "your `effort`",
		},
		{
			name:  "network",
			value: network{target: &r.Network},
			about: "What the agent, the gates and prechecks may reach. In a list, `packages` stands for the " +
				"registries that your package managers are configured to use.",
			byDefault: "`none`",
			example:   `[packages, api.example.com, "*.example.org:443"]`,
		},
		{
			name:  "sidecars",
			value: sidecars(&r.Sidecars),
			about: "Servers, such as a database, that run in the sandbox with the agent's commands and the gates. " +
				"They start in order. A read-only run does not get them.",
			byDefault: "none",
		},
		{
			name:      "notify",
			value:     nonNilList(&r.Notify, webhookNameType),
			about:     "Which of your webhooks to notify. `[]` selects none.",
			byDefault: "all",
			example:   "[team]",
		},
		{
			name:      "base",
			value:     one(&r.Base, branchType),
			about:     "The branch that loops start from.",
			byDefault: "the remote's default branch",
			example:   "develop",
		},
	}, r.Tries.keys(false)...)).forbidding("only the user's own configuration may set this, not a repository's",
		"providers", "models", "forges", "sandbox", "repos", "agents", "registries", "setup_network", "allow_private")
}

var branchType = scalarType[string]{
	name:   "string",
	parse:  func(s string) (string, error) { return checkPattern(s, branchPattern, "the name of a branch") },
	schema: func() *jsonschema.Schema { return unsignedTextSchema(branchPattern) },
}

// JoinSetup joins setup commands into one script that stops at the first failure.
//
// Simple commands are joined with &&. If an operator or a comment in one command could affect the next, each command
// gets its own line instead. The status is then tested between the lines, because "set -e" ignores a failure on the
// left side of &&.
func JoinSetup(steps []string) string {
	if len(steps) < 2 || !strings.ContainsAny(strings.Join(steps, ""), "|;&#\n") {
		return strings.Join(steps, " && ")
	}
	return strings.Join(steps, "\n[ $? = 0 ]\n")
}
