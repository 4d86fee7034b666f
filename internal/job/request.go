package job

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pawl/internal/config"
	"pawl/internal/run"
)

const (
	// DefaultCap is the cap of a run that no loop declares.
	DefaultCap = 5 * run.Dollar
	// defaultSteps is the length of a round for a goal or a question. It is high because the cap bounds the cost.
	defaultSteps = 200
	// defaultTime is how long the agent may work on a goal or a question.
	defaultTime = 2 * time.Hour
)

// Request asks for a new run.
type Request struct {
	Kind run.Kind
	// Text is the name of a loop, or the text of a goal or a question.
	Text string
	Overrides
	Force  bool
	DryRun bool

	// The following fields apply to goals.

	// Gates replace the repository's gates.
	Gates []run.Gate
	// MoreGates are added to whichever gates apply.
	MoreGates  []run.Gate
	Evals      []run.Eval
	EditTests  bool
	PR         bool
	Strategy   run.Strategy
	ReviewPlan bool
	// SpecFile is a file that contains the goal.
	SpecFile  string
	Subagents []run.Subagent
	Code      Code
	// HandedOver is set for a goal that a server has been given. Such a goal does not start from the working tree.
	HandedOver *run.Handover

	// The following fields apply to loops that a service starts.

	// ID is set if a fleet's queue has already named the run.
	ID run.ID
	// OnWorker is true if a fleet's worker carries out the run.
	OnWorker bool
	// Slot is the time at which the run was due.
	Slot run.Slot
	// MaintenanceOnly limits the run to looking after the loop's pull requests.
	MaintenanceOnly bool
	// OnlyMerges limits that to merging and reverting, which spend nothing.
	OnlyMerges bool
	// OnlyPull, if set, limits it to the pull request with this work ID.
	OnlyPull string
	// CapShare, if set, returns the most that one run may spend of a period's cap.
	CapShare func(run.Cap) run.Money
}

// goalLoop returns the declaration of a goal or a question, which is treated as a loop without a file.
// specPath is the absolute path of the request's spec file. addedGates are run as well as the loop's gates.
func (req Request) goalLoop(specPath string) (loop config.Loop, addedGates []run.Gate, err error) {
	if req.SpecFile != "" {
		if loop, err = config.LoadGoal(specPath, req.SpecFile); err != nil {
			return loop, nil, err
		}
	}
	// The spec file's gates show that the goal is met, and the repository's show that nothing broke, so both are run.
	addedGates = slices.Concat(loop.Gates, req.MoreGates)
	loop.Gates = req.Gates
	loop.Pattern = run.PatternPrompt
	loop.EditTests = loop.EditTests || req.EditTests
	loop.Level = run.L1
	if req.Kind == run.KindGoal {
		loop.Level = run.L2
	}
	specText := loop.Prompt
	loop.Prompt = strings.TrimSpace(loop.Prompt + "\n\n" + strings.ToValidUTF8(req.Text, "\uFFFD"))
	if loop.Prompt == "" {
		return loop, nil, errors.New("the text is empty: say what you want, in quotes")
	}
	for _, eval := range req.Evals {
		if loop.Evals, err = config.AddEval(loop.Evals, eval); err != nil {
			return loop, nil, err
		}
	}
	loop.Evals = config.WithConstraints(loop.Evals, specText)
	if err := req.chooseStrategy(&loop, specText); err != nil {
		return loop, nil, err
	}
	loop.Subagents = slices.Concat(loop.Subagents, req.Subagents)

	steps := defaultSteps
	if loop.Strategy.HasPlans() {
		steps = run.TaskSteps
	}
	loop.Limits.Steps = cmp.Or(loop.Limits.Steps, steps)
	loop.Limits.Time = cmp.Or(loop.Limits.Time, defaultTime)
	budget := run.Budget{run.PerRun: DefaultCap}
	maps.Copy(budget, loop.Budget)
	loop.Budget = budget
	return loop, addedGates, nil
}

// chooseStrategy sets the loop's strategy. A checklist or --review-plan implies a plan, unless the user asks for
// another strategy.
func (req Request) chooseStrategy(loop *config.Loop, specText string) (err error) {
	implied := run.Direct
	if loop.Plan != nil || req.ReviewPlan {
		implied = run.Plan
	}
	loop.Strategy = cmp.Or(req.Strategy, loop.Strategy, implied)
	if loop.Strategy == run.Plan {
		return nil
	}
	loop.Plan = nil
	if loop.Strategy == run.Epic {
		text := loop.Prompt
		if specText != "" {
			// Text that is given beside the spec is for every feature, so it must not end up in the last section.
			text = strings.TrimPrefix(loop.Prompt, specText) + "\n\n" + specText
		}
		loop.Features, err = config.ParseFeatures(text)
		return err
	}
	if req.ReviewPlan {
		return fmt.Errorf("the strategy %s has no plan to review: use --strategy plan", loop.Strategy)
	}
	return nil
}

// Overrides are the settings that the user gives with a command. Each one that is set replaces the declared value.
// A fleet stores them in the ledger, so the JSON names must not change.
type Overrides struct {
	Model  string     `json:"Model"`
	Effort run.Effort `json:"Effort,omitempty"`
	Agent  run.Agent  `json:"Agent"`
	Budget *run.Money `json:"Budget"`
	Limits run.Limits `json:"Limits"`
	// AllowRed lets the tests that fail on the base go on failing.
	AllowRed bool          `json:"AllowRed,omitempty"`
	Proof    run.ProofMode `json:"Proof,omitempty"`
	// Tries apply only to a new run.
	config.Tries
}

func (o Overrides) apply(spec *run.Spec) {
	changesModel := o.Model != "" && o.Model != spec.Model
	changesAgent := o.Agent.Name != "" && o.Agent.Name != cmp.Or(spec.Agent.Name, config.BuiltInAgent)
	changesEffort := o.Effort != "" && o.Effort != cmp.Or(spec.Effort, run.DefaultEffort)
	if changesModel || changesAgent || changesEffort || o.Attempts != nil || o.Escalate != nil {
		spec.ModelOverridden = true
	}
	if o.Agent.Name != "" {
		spec.Agent = o.Agent
	}
	if o.AllowRed {
		allowRedInAllGates(spec)
	}
	spec.Model = cmp.Or(o.Model, spec.Model)
	spec.Proof = cmp.Or(o.Proof, spec.Proof)
	spec.Effort = cmp.Or(o.Effort, spec.Effort)
	spec.Limits.Steps = cmp.Or(o.Limits.Steps, spec.Limits.Steps)
	spec.Limits.Rounds = cmp.Or(o.Limits.Rounds, spec.Limits.Rounds)
	spec.Limits.Tokens = cmp.Or(o.Limits.Tokens, spec.Limits.Tokens)
	spec.Limits.Time = cmp.Or(o.Limits.Time, spec.Limits.Time)
	if o.Budget != nil {
		spec.SetRunCap(*o.Budget)
	}
}
