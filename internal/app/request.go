package app

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pawl/internal/config"
	"pawl/internal/run"
)

// defaultCap is for a run that no loop declares.
const defaultCap = 5 * run.Dollar

// defaultSteps is the length of a round for a goal or a question. It is high because the cap already bounds the cost.
const defaultSteps = 200

// Request asks for a run.
type Request struct {
	Kind run.Kind
	// Text is the name of a loop, or a goal or a question.
	Text string

	Overrides
	// These are for a goal. Gates replace the repository's, and MoreGates add to those or to these.
	Gates, MoreGates []run.Gate
	Evals            []run.Eval
	EditTests        bool
	PR               bool
	Strategy         run.Strategy
	ReviewPlan       bool
	// SpecFile holds the goal.
	SpecFile  string
	Subagents []run.Subagent
	Code      Code

	Force, DryRun bool

	// These are for a loop that is served. Slot is its time. Tends has it only look after its pull requests.
	Slot  run.Slot
	Tends bool
	// Ceiling, where set, gives the most that one run may spend of a period's cap.
	Ceiling func(run.Cap) run.Money

	id run.ID
}

// Overrides replace what is declared, where they are set.
type Overrides struct {
	Model  string
	Effort run.Effort `json:",omitempty"`
	Agent  run.Agent
	Budget *run.Money
	Limits run.Limits
}

// apply can replace the run's own cap, but none of those above it.
func (o Overrides) apply(spec *run.Spec) {
	spec.ModelOverridden = spec.ModelOverridden || o.Model != "" && o.Model != spec.Model || o.Agent.Name != "" && o.Agent.Name != cmp.Or(spec.Agent.Name, config.BuiltInAgent)
	if o.Agent.Name != "" {
		spec.Agent = o.Agent
	}
	if o.Effort != "" && o.Effort != cmp.Or(spec.Effort, run.DefaultEffort) {
		spec.ModelOverridden = true
	}
	spec.Model, spec.Effort = cmp.Or(o.Model, spec.Model), cmp.Or(o.Effort, spec.Effort)
	l := &spec.Limits
	l.Steps, l.Rounds, l.Tokens, l.Time = cmp.Or(o.Limits.Steps, l.Steps), cmp.Or(o.Limits.Rounds, l.Rounds), cmp.Or(o.Limits.Tokens, l.Tokens), cmp.Or(o.Limits.Time, l.Time)
	for i, c := range spec.Caps {
		if o.Budget != nil && c.Scope == run.ScopeLoop && c.Period == run.PerRun {
			spec.Caps[i].Amount = *o.Budget
		}
	}
}

// loop returns the declaration of a request. A goal or a question is a loop that nobody wrote down. dir is where the request was made.
func (req *Request) loop(root, dir string) (loop config.Loop, err error) {
	if req.Kind == run.KindLoop {
		return config.LoadLoop(root, req.Text)
	}
	if req.SpecFile != "" {
		if loop, err = config.LoadGoal(fromDir(dir, req.SpecFile), req.SpecFile); err != nil {
			return loop, err
		}
		// The spec's gates show that the goal is met, and the repository's that nothing broke, so both are run.
		req.MoreGates = slices.Concat(loop.Gates, req.MoreGates)
	}
	loop.Pattern, loop.Level, loop.Gates, loop.EditTests = run.PatternPrompt, run.L1, req.Gates, loop.EditTests || req.EditTests
	if loop.Prompt = strings.TrimSpace(loop.Prompt + "\n\n" + strings.ToValidUTF8(req.Text, "\uFFFD")); loop.Prompt == "" {
		return loop, errors.New("the text is empty: say what you want, in quotes")
	}
	if req.Kind == run.KindGoal {
		loop.Level = run.L2
	}
	for _, eval := range req.Evals {
		if loop.Evals, err = config.AddEval(loop.Evals, eval); err != nil {
			return loop, err
		}
	}
	loop.Subagents = slices.Concat(loop.Subagents, req.Subagents)
	if err := cmp.Or(req.chooseStrategy(&loop), config.CheckSubagents(loop.Subagents, slices.Concat(config.ToolNames(loop.MCP), req.Code.toolNames()))); err != nil {
		return loop, err
	}
	steps := defaultSteps
	if loop.Strategy == run.Plan {
		steps = run.TaskSteps
	}
	loop.Limits.Steps, loop.Limits.Time = cmp.Or(loop.Limits.Steps, steps), cmp.Or(loop.Limits.Time, 2*time.Hour)
	budget := run.Budget{run.PerRun: defaultCap}
	maps.Copy(budget, loop.Budget)
	loop.Budget = budget
	return loop, nil
}

// fromDir resolves a path that was typed in a folder.
func fromDir(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// chooseStrategy takes a checklist or --review-plan to mean a plan, unless another strategy is asked for.
func (req *Request) chooseStrategy(loop *config.Loop) error {
	usual := run.Direct
	if loop.Plan != nil || req.ReviewPlan {
		usual = run.Plan
	}
	if loop.Strategy = cmp.Or(req.Strategy, loop.Strategy, usual); loop.Strategy == run.Plan {
		return nil
	}
	if loop.Plan = nil; req.ReviewPlan {
		return fmt.Errorf("the strategy %s has no plan to review: use --strategy plan", loop.Strategy)
	}
	return nil
}
