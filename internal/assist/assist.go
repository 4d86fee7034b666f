// Package assist works out a repository's setup, gates and sidecars where detection is not enough.
//
// An agent reads the repository in an ordinary read-only run, and proposes them. Pawl tries each proposal in the
// sandbox, and gives a failure back to the agent as a follow-up of the same run, so one cap covers all the tries.
// The package writes nothing to the repository.
package assist

import (
	"cmp"
	"context"
	"errors"

	"pawl/internal/home"
	"pawl/internal/intervention"
	"pawl/internal/job"
	"pawl/internal/project"
	"pawl/internal/run"
	"pawl/internal/scaffold"
	"pawl/internal/text"
)

const (
	// DefaultCap is what the agent may spend on all its proposals together.
	DefaultCap = run.Dollar
	// maxProposals limits the proposals that the agent may make.
	maxProposals = 3
)

// Agent starts and continues the agent's run.
type Agent interface {
	Run(ctx context.Context, req job.Request) (run.Run, error)
	Continue(ctx context.Context, c job.Continuation) (run.Run, error)
}

// Assistant finds commands for the repository of a session.
type Assistant struct {
	Session   *home.Session
	Agent     Agent
	Overrides job.Overrides
	// Progress is told what Pawl is doing between the agent's turns.
	Progress func(doing string)
	// Tried is called after each trial.
	Tried func(Trial)
}

// Result is what an assistant found.
type Result struct {
	// Accepted is true if the last trial has passed.
	Accepted bool `json:"accepted"`
	// AsDeclared is true if the accepted commands are those that the configuration already declares.
	AsDeclared bool `json:"as_declared"`
	// Trials starts with the commands that Pawl found by itself, if there are any.
	Trials []Trial `json:"trials"`
	// Run is nil if no agent was needed.
	Run *run.Run `json:"run,omitempty"`
}

// Last returns the last trial. There is one if the result is accepted.
func (r Result) Last() Trial { return r.Trials[len(r.Trials)-1] }

// Trial is one set of commands, with the result of trying them.
type Trial struct {
	scaffold.Commands
	// Proposed is true if the agent wrote the commands.
	Proposed bool `json:"proposed"`
	// Ignored lists the keys that the agent gave and may not set.
	Ignored []string `json:"ignored,omitempty"`
	// Failure says why the commands are not accepted. It is empty if they are.
	Failure string `json:"failure,omitempty"`
	// Fault is the seeded fault that a gate noticed.
	Fault *Fault `json:"fault,omitempty"`
}

// Find tries the commands that are declared, detected or recommended, which costs nothing. If those are not enough,
// it asks the agent for others. A result that is not accepted is not an error.
func (a Assistant) Find(ctx context.Context) (Result, error) {
	result := Result{Trials: []Trial{}}
	p, err := project.Load(ctx, a.Session)
	if err != nil {
		return result, err
	}
	builder := job.NewBuilder(a.Session, p)
	preview, err := builder.Preview(ctx)
	if preview.Files.Paths == nil {
		return result, cmp.Or(err, errors.New("the repository has no files"))
	}
	offers := builder.Offers(preview)
	current := scaffold.Commands{Setup: preview.Setup.Run, Gates: preview.Gates, Sidecars: p.Config.Sidecars}
	record := func(trial Trial) {
		result.Trials = append(result.Trials, trial)
		result.Accepted = trial.Failure == ""
		a.Tried(trial)
	}

	first := Trial{Commands: current, Failure: "no gate was detected"}
	if p.Config.Gates == nil {
		first.Commands = current.WithRecommended(offers)
	}
	tester := tester{session: a.Session, project: p, trustedSetup: first.Setup, progress: a.Progress}
	if err != nil {
		first.Failure = err.Error()
	} else if len(first.Gates) > 0 {
		if first, err = tester.try(ctx, first); err != nil {
			return result, err
		}
		if record(first); result.Accepted {
			result.AsDeclared = p.Config.Gates != nil
			return result, nil
		}
	}
	if err := tester.checkConfined(ctx); err != nil {
		return result, err
	}

	overrides := a.Overrides
	overrides.Budget = cmp.Or(overrides.Budget, new(DefaultCap))
	r, err := a.Agent.Run(ctx, job.Request{Kind: run.KindAsk, Text: firstPrompt(first, offers), Overrides: overrides})
	for proposals := 1; err == nil; proposals++ {
		if result.Run = new(r); r.Outcome != run.Done {
			break
		}
		trial := parseProposal(r.Report, first.Setup)
		if trial.Failure == "" {
			if trial, err = tester.try(ctx, trial); err != nil {
				break
			}
		}
		if record(trial); result.Accepted || proposals == maxProposals {
			break
		}
		next := job.Continuation{Run: r.ID, Command: intervention.Answer, Text: retryPrompt(trial)}
		r, err = a.Agent.Continue(ctx, next)
	}
	return result, err
}

// maxFailure is the number of bytes that are kept of a failure.
const maxFailure = 6000

func (t Trial) failed(why string) Trial {
	t.Failure = text.TruncateMiddle(why, maxFailure)
	return t
}
