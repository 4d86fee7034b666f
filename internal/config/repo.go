package config

import (
	"path/filepath"
	"strings"

	"pawl/internal/glob"
	"pawl/internal/run"
)

// Repo is a repository's configuration.
type Repo struct {
	// File is empty if the repository has no configuration.
	File string `json:"-"`
	// Setup and Gates are nil where they are to be detected.
	Setup *string
	Gates []run.Gate

	Protect, Tests []string
	Budget         run.Budget
	Model          string
	Effort         run.Effort `json:",omitempty"`
	Network        *Network
	Sidecars       []run.Sidecar `json:",omitempty"`
	// Notify is nil for all of the user's webhooks.
	Notify []string `json:"-"`
	// Base is the branch that loops start from.
	Base string
}

// LoadRepo reads the configuration in a working tree. It need not have one.
func LoadRepo(root string) (Repo, error) {
	var (
		r     Repo
		steps []string
		err   error
	)
	userOnly := refuseAll("only the user's own configuration may set this, not a repository's", "providers", "models", "forges", "sandbox", "repos", "agents",
		"registries", "setup_network", "allow_private")
	r.File, err = loadConfig(filepath.Join(root, Dir), root, object(fields{
		"setup": then(list(&steps, func(s string) (string, error) { return s, nil }), func() error {
			r.Setup = new(joinSteps(steps))
			return nil
		}),
		"gates":    gates(&r.Gates),
		"protect":  list(&r.Protect, glob.Parse),
		"tests":    list(&r.Tests, glob.Parse),
		"budget":   budget(&r.Budget),
		"model":    value(&r.Model, ParseModel),
		"effort":   value(&r.Effort, ParseEffort),
		"network":  network(&r.Network),
		"notify":   replacing(&r.Notify, parseWebhookName),
		"sidecars": sidecars(&r.Sidecars),
		"base":     value(&r.Base, matching(branchForm, "the name of a branch")),
	}, userOnly))
	return r, err
}

// joinSteps makes one script of them. Where an operator or a comment of one could reach another, they get lines of
// their own, and a test between them, since a shell does not stop for a failure on the left of &&.
func joinSteps(steps []string) string {
	if len(steps) < 2 || !strings.ContainsAny(strings.Join(steps, ""), "|;&#\n") {
		return strings.Join(steps, " && ")
	}
	return strings.Join(steps, "\n[ $? = 0 ]\n")
}
