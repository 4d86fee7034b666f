package run

import (
	"slices"
	"time"
)

// Spec is a run's settings. It is not a goal's spec file, the Markdown that `--spec` reads, which is only one source
// of these settings. In the code, a variable named spec is nearly always a Spec.
//
// The settings are read from the configuration once, before the run is admitted, so later edits do not affect the
// run. Pawl itself may still lower the level or move the base before the work starts, and it reads the setup again
// for a run that has failed in that.
//
// A Spec holds no API keys, but the prompt may contain a secret until it is stored.
type Spec struct {
	Kind Kind `json:"kind"`
	// Repo identifies the repository by its origin. A repository without an origin gets a key on this machine, and
	// is recognized by its commits and its git directory.
	Repo string `json:"repo"`
	// Root is the working tree in which the run was started, and to which it delivers.
	Root string `json:"root"`
	Loop string `json:"loop,omitempty"`
	// ConfigDigest is a digest of the loop's file and the repository's configuration.
	ConfigDigest string `json:"declaration,omitempty"`

	Pattern  Pattern        `json:"pattern,omitempty"`
	Options  PatternOptions `json:"with,omitzero"`
	Prompt   string         `json:"prompt"`
	Precheck string         `json:"precheck,omitempty"`
	// Level is what the run may do. For a loop, it may be lower than DeclaredLevel.
	Level Level `json:"level"`
	// DeclaredLevel is the level in the loop's file.
	DeclaredLevel Level    `json:"declared,omitempty"`
	Strategy      Strategy `json:"strategy"`
	Base          Base     `json:"base"`

	Agent Agent `json:"agent,omitzero"`
	// Model is empty if the run has no model.
	Model string `json:"model"`
	// NoModelReason says why Model is empty.
	NoModelReason string `json:"no_model,omitempty"`
	// Effort is empty unless the user chose one.
	Effort Effort `json:"effort,omitempty"`
	// ModelOverridden means that a flag replaced the model or the effort with which the loop earned its level.
	ModelOverridden bool `json:"other_model,omitempty"`
	// Billing describes the provider, the price, and the variable that contains the key.
	Billing string `json:"billing"`
	// Window is the size of the model's context, in tokens.
	Window int64  `json:"window,omitempty"`
	Caps   []Cap  `json:"caps"`
	Limits Limits `json:"limits"`

	Setup Setup  `json:"setup,omitzero"`
	Gates []Gate `json:"gates,omitempty"`
	// Origin is nil unless the run is a goal.
	Origin *GoalOrigin `json:"origin,omitempty"`
	// HandedOver is set for a goal that was handed to a server.
	HandedOver *Handover `json:"handed_over,omitempty"`
	// Evals lists the evals, each with its Model filled in.
	Evals     []Eval   `json:"evals,omitempty"`
	Protect   []string `json:"protect,omitempty"`
	Paths     []string `json:"paths,omitempty"`
	Tests     []string `json:"tests,omitempty"`
	EditTests bool     `json:"edit_tests,omitempty"`
	// AllowRed lets the tests that fail on the base go on failing.
	AllowRed bool `json:"allow_red,omitempty"`
	// AllowRedRequested means that AllowRed was set for this run, by a flag or by its own file, and not only by the
	// repository's configuration.
	AllowRedRequested bool `json:"allow_red_requested,omitempty"`
	// Proof is empty in a run that began before there were proofs, which then has none.
	Proof ProofMode `json:"proof,omitempty"`
	// ProofTime limits the proof. If it is zero, the limit depends on the time that the gates take.
	ProofTime time.Duration `json:"proof_time_ns,omitempty"`
	// OpenNetwork allows commands to reach any host.
	OpenNetwork bool `json:"network,omitempty"`
	// Hosts lists the hosts that commands may reach if the whole network is not allowed.
	Hosts []Host `json:"hosts,omitempty"`

	// Plan is a checklist that the user wrote.
	Plan []PlanItem `json:"plan,omitempty"`
	// ReviewPlan means that a plan waits for the user's approval.
	ReviewPlan bool        `json:"review_plan,omitempty"`
	Subagents  []Subagent  `json:"subagents,omitempty"`
	Skills     []Skill     `json:"skills,omitempty"`
	MCP        []MCPServer `json:"mcp,omitempty"`
	Sidecars   []Sidecar   `json:"sidecars,omitempty"`
	// GoTools names the tools that a program provides through the Go API.
	GoTools []string `json:"go_tools,omitempty"`

	// Commit says how the delivered commits are written.
	Commit CommitStyle `json:"commit,omitzero"`
	// OpensPullRequest means that a change is delivered as a pull request.
	OpensPullRequest bool `json:"proposes,omitempty"`
	// PullRequest is set on each pull request that the run opens.
	PullRequest PullSettings `json:"pull_request,omitzero"`
	// MaxOpen is the number of unreviewed pull requests at which a loop opens no more.
	MaxOpen int          `json:"max_open,omitempty"`
	Report  ReportTarget `json:"report,omitempty"`

	// Notify names the webhooks to notify. If it is nil, all are notified.
	Notify []string `json:"notify"`
	// Parent is set for a child run.
	Parent ID `json:"parent,omitempty"`
	// Assigned, if set, is the only work that the scan looks at.
	Assigned *ChildWork `json:"assigned,omitempty"`
	// MaintenanceOnly means that the run only looks after the loop's existing pull requests.
	MaintenanceOnly bool `json:"tends,omitempty"`
	// OnlyMerges limits that to merging and reverting, which spend nothing.
	OnlyMerges bool `json:"only_merges,omitempty"`
	// OnlyPull, if set, is the work ID of the only pull request that the run makes a follow-up for.
	OnlyPull string `json:"only_pull,omitempty"`

	Force  bool `json:"force,omitempty"`
	DryRun bool `json:"dry_run,omitempty"`
	// Notes lists things that the user should know about these settings.
	Notes []string `json:"notes,omitempty"`

	// Attempts and Escalate are the ladder that [Spec.Rungs] returns.
	Attempts []Worker `json:"attempts,omitempty"`
	Escalate []Worker `json:"escalate,omitempty"`
	// Replaced is the run's own worker, once the run has kept the attempt of another. Model and Agent are then
	// the other's.
	Replaced Worker `json:"replaced,omitzero"`
	// Parallel is the most tasks of a plan that run at once. Zero means one.
	Parallel int  `json:"parallel,omitempty"`
	Tier     Tier `json:"tier,omitempty"`
	// Features is set for an epic.
	Features []Feature `json:"features,omitempty"`
	// Benchmark is set for a run of [KindBench].
	Benchmark *Benchmark `json:"benchmark,omitempty"`
	// TrialDir is set for a trial. It names the workspaces and the downloads that the trial has in place of the
	// repository's own.
	TrialDir string `json:"trial_dir,omitempty"`
}

// GoalOrigin says where a goal's gates and sidecars come from, so that they can be read again after a failed setup.
type GoalOrigin struct {
	// File is the absolute path of the goal's spec file, if it has one.
	File string `json:"file,omitempty"`
	// Gates replace the repository's gates.
	Gates []Gate `json:"gates,omitempty"`
	// MoreGates are added to whichever gates apply, as those of the file are.
	MoreGates []Gate `json:"more_gates,omitempty"`
}

// Pattern names a kind of loop.
type Pattern string

// The patterns.
const (
	// PatternPrompt has only a prompt and an optional precheck. Goals and questions use it too.
	PatternPrompt Pattern = "prompt"
	PatternDeps   Pattern = "deps"
	PatternIssues Pattern = "issues"
	PatternTodos  Pattern = "todos"
	PatternCI     Pattern = "ci"
)

// ReportTarget is where a report goes, in addition to the ledger.
type ReportTarget string

// The targets.
const (
	ReportToStdout ReportTarget = "stdout"
	ReportToIssue  ReportTarget = "issue"
)

// PatternOptions contains the settings under the key `with` of a loop.
type PatternOptions struct {
	// Label selects the issues to work on.
	Label string `json:"label,omitempty"`
	// MaxIssues is the most issues that one run takes. Zero means one.
	MaxIssues int `json:"max_issues,omitempty"`
	// Priority lists the labels whose issues go first, in order.
	Priority []string `json:"priority,omitempty"`
	// OSV is the URL of an OSV API, or a directory of OSV records.
	OSV string `json:"osv,omitempty"`
	// Ignore lists the packages, versions and advisories to skip.
	Ignore []string `json:"ignore,omitempty"`
	// Exceptions are the entries of the same list that have a reason or an end date.
	Exceptions []Exception `json:"exceptions,omitempty"`
	// TryMajor lists the packages whose next major version the loop tries, in order.
	TryMajor []string `json:"try_major,omitempty"`
	// Exclude lists globs for the files to skip.
	Exclude []string `json:"exclude,omitempty"`
	// Together lists groups of packages that must be updated together.
	Together [][]string `json:"together,omitempty"`
	// MinAge is how old a release must be before it is recommended.
	MinAge time.Duration `json:"min_age_ns,omitempty"`
}

// Exception is a package, a version or an advisory that the dependency sweep ignores for a reason, or for a time.
type Exception struct {
	Name   string `json:"name"`
	Reason string `json:"reason,omitempty"`
	// Until is the start of the last day, in UTC, on which the exception applies. It is zero if there is no end.
	Until time.Time `json:"until,omitzero"`
}

// HasEnded reports whether the exception's last day is over.
func (e Exception) HasEnded(now time.Time) bool {
	return !e.Until.IsZero() && !now.Before(e.Until.AddDate(0, 0, 1))
}

// LoweredToReport reports whether the loop asks to change files, but the run may only report.
func (s Spec) LoweredToReport() bool { return s.DeclaredLevel.Writes() && !s.Level.Writes() }

// HasAgent reports whether the run has an agent that can do the work.
func (s Spec) HasAgent() bool { return s.Model != "" || s.Agent.Unmetered }

// HasStrictGate reports whether the run has a gate to which allow_red has not been applied.
func (s Spec) HasStrictGate() bool {
	return !s.AllowRed || slices.ContainsFunc(s.Gates, func(gate Gate) bool { return gate.MustPass })
}

// HasProof reports whether the run gathers a proof of its change.
func (s Spec) HasProof() bool { return s.Proof == ProofReport || s.Proof == ProofRequire }

// RunCap returns the most that the run may spend.
func (s Spec) RunCap() Money {
	lowest := MaxMoney
	for _, c := range s.Caps {
		if c.Period == PerRun {
			lowest = min(lowest, c.Amount)
		}
	}
	return lowest
}

// SetRunCap replaces the loop's cap on one run. It leaves the caps of periods, the repository and the user alone.
func (s *Spec) SetRunCap(amount Money) {
	s.Caps = slices.Clone(s.Caps)
	for i, c := range s.Caps {
		if c.Scope == ScopeLoop && c.Period == PerRun {
			s.Caps[i].Amount = amount
		}
	}
}

// Base is the commit that a run starts from.
type Base struct {
	Commit Commit `json:"commit"`
	// Name describes the base to the user, as in "origin/main" or "main with uncommitted changes".
	Name string `json:"name"`
	// Head is the user's newest commit. It differs from Commit if Pawl committed the user's uncommitted changes on top
	// of it.
	Head Commit `json:"head"`
	// Branch is the remote branch that a pull request would target, if it is known.
	Branch string `json:"branch,omitempty"`
	// UserCommit is the last commit with only the user's code. It is empty if that is Commit. Setup runs with the
	// user's credentials only on the user's code.
	UserCommit Commit `json:"trusted,omitempty"`
	// Fork is set if Commit is the head of a pull request. It is the commit at which that branch left its target.
	Fork Commit `json:"fork,omitempty"`
}

// Setup is the command that installs a checkout's dependencies.
type Setup struct {
	Run string `json:"run"`
	// Refresh runs instead of Run when the agent has changed a manifest. It may update a lockfile.
	Refresh string `json:"refresh"`
	// Detected means that Pawl chose the command, and is therefore responsible for what it builds.
	Detected bool `json:"detected,omitempty"`
	// Builds means that the command is known to build the project, so any change makes its output stale.
	Builds bool `json:"builds,omitempty"`
	// Untrusted means that a model wrote the command and the user has not accepted it. Even on the base, it then runs
	// as setup on a change does.
	Untrusted bool `json:"untrusted,omitempty"`
}

// IsForWorkers reports whether a fleet's workers continue the run. Any other run may depend on files that only the
// machine of the user who started it has.
func (s Spec) IsForWorkers() bool {
	return s.Kind == KindLoop || s.HandedOver != nil || s.Assigned != nil
}
