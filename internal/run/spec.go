package run

import "time"

// Spec is everything that decides a run. It is frozen at admission, so
// nothing that happens to the declarations afterwards changes the run. It
// holds no secret.
type Spec struct {
	Kind Kind `json:"kind"`
	// Repo identifies the repository: its origin, else its path.
	Repo string `json:"repo"`
	// Root is the working tree that the run was started in, and delivers to.
	Root string `json:"root"`
	Loop string `json:"loop,omitempty"`
	// Declaration is a digest of the loop's file and the repository's configuration.
	Declaration string `json:"declaration,omitempty"`

	Pattern  Pattern        `json:"pattern,omitempty"`
	Options  PatternOptions `json:"with,omitzero"`
	Prompt   string         `json:"prompt"`
	Precheck string         `json:"precheck,omitempty"`
	// Level is what the run may do, which for a loop may be less than is Declared.
	Level         Level    `json:"level"`
	DeclaredLevel Level    `json:"declared,omitempty"`
	Strategy      Strategy `json:"strategy"`
	Base          Base     `json:"base"`

	Agent Agent `json:"agent,omitzero"`
	// Model is empty for a run that goes without one. NoModel then says why.
	Model         string `json:"model"`
	NoModelReason string `json:"no_model,omitempty"`
	// Effort is empty unless the user chose one.
	Effort Effort `json:"effort,omitempty"`
	// ModelOverridden means that a flag replaced the model or the effort that the loop has earned its record with.
	ModelOverridden bool `json:"other_model,omitempty"`
	// Billing says who is paid, at what price and with which key's variable.
	Billing string `json:"billing"`
	// Window is the model's context, in tokens.
	Window int64  `json:"window,omitempty"`
	Caps   []Cap  `json:"caps"`
	Limits Limits `json:"limits"`

	Setup Setup  `json:"setup,omitzero"`
	Gates []Gate `json:"gates,omitempty"`
	// Evals each have their judge named.
	Evals     []Eval   `json:"evals,omitempty"`
	Protect   []string `json:"protect,omitempty"`
	Paths     []string `json:"paths,omitempty"`
	Tests     []string `json:"tests,omitempty"`
	EditTests bool     `json:"edit_tests,omitempty"`
	// Network means all of it. Without that, commands can reach only Hosts.
	Network bool   `json:"network,omitempty"`
	Hosts   []Host `json:"hosts,omitempty"`

	// Plan is a checklist that the user wrote. ReviewPlan means that a plan waits for approval.
	Plan       []PlanItem  `json:"plan,omitempty"`
	ReviewPlan bool        `json:"review_plan,omitempty"`
	Subagents  []Subagent  `json:"subagents,omitempty"`
	Skills     []Skill     `json:"skills,omitempty"`
	MCP        []MCPServer `json:"mcp,omitempty"`
	Sidecars   []Sidecar   `json:"sidecars,omitempty"`
	// GoTools names the tools that a program has written in Go.
	GoTools []string `json:"go_tools,omitempty"`

	// OpensPullRequest means that a change becomes a pull request. A loop opens none past MaxOpen unreviewed ones.
	OpensPullRequest bool         `json:"proposes,omitempty"`
	MaxOpen          int          `json:"max_open,omitempty"`
	Report           ReportTarget `json:"report,omitempty"`

	// Notify names the webhooks that are told of it. It is nil for all.
	Notify []string `json:"notify"`
	// MaintenanceOnly means that it only looks after the loop's pull requests.
	MaintenanceOnly bool `json:"tends,omitempty"`

	Force  bool `json:"force,omitempty"`
	DryRun bool `json:"dry_run,omitempty"`
	// Notes are what the user should know about this choice of settings.
	Notes []string `json:"notes,omitempty"`
}

// Pattern names a kind of loop.
type Pattern string

// The patterns.
const (
	// PatternPrompt is a loop that is only its prompt and its precheck. A goal and a question are such.
	PatternPrompt Pattern = "prompt"
	PatternDeps   Pattern = "deps"
	PatternIssues Pattern = "issues"
	PatternTodos  Pattern = "todos"
	PatternCI     Pattern = "ci"
)

// ReportTarget is where a report goes, beside the ledger.
type ReportTarget string

// The targets.
const (
	ReportToStdout ReportTarget = "stdout"
	ReportToIssue  ReportTarget = "issue"
)

// PatternOptions holds a pattern's own settings.
type PatternOptions struct {
	// Label marks the issues to work on.
	Label string `json:"label,omitempty"`
	// OSV is the address of an API, or a folder of records.
	OSV string `json:"osv,omitempty"`
	// Ignore names packages, versions and advisories, and Exclude files.
	Ignore  []string `json:"ignore,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
	// Together are the sets of packages that move only as one.
	Together [][]string    `json:"together,omitempty"`
	MinAge   time.Duration `json:"min_age_ns,omitempty"`
}

// LoweredToReport reports whether a loop that is declared to change files may only report.
func (s Spec) LoweredToReport() bool { return s.DeclaredLevel.Writes() && !s.Level.Writes() }

// HasAgent reports whether there is anyone to do the work.
func (s Spec) HasAgent() bool { return s.Model != "" || s.Agent.Unmetered }

// RunCap is the most that the run may spend.
func (s Spec) RunCap() Money {
	lowest := MaxMoney
	for _, c := range s.Caps {
		if c.Period == PerRun {
			lowest = min(lowest, c.Amount)
		}
	}
	return lowest
}

// Base is where a run starts.
type Base struct {
	Commit Commit `json:"commit"`
	// Name is for people: "origin/main", "main with uncommitted changes".
	Name string `json:"name"`
	// Head is the newest commit that the user made. It differs from Commit
	// where uncommitted changes became a commit on top of it.
	Head Commit `json:"head"`
	// Branch is that of the remote which a pull request is for, if it is known.
	Branch string `json:"branch,omitempty"`
	// Trusted is set where Commit holds an agent's work. It is the user's own code, which alone is set up with their credentials.
	Trusted Commit `json:"trusted,omitempty"`
}

// Setup is the command that installs a checkout's dependencies.
type Setup struct {
	Run string `json:"run"`
	// Refresh runs in place of Run when the agent has changed a manifest, and
	// may bring a lockfile up to date.
	Refresh string `json:"refresh"`
	// Detected means that Pawl chose the command, and so answers for what it builds.
	Detected bool `json:"detected,omitempty"`
	// Builds means that the command is known to run the project's own build, so its output goes stale with any change.
	Builds bool `json:"builds,omitempty"`
}
