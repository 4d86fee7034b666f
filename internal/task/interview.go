package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"pawl/internal/config"
	"pawl/internal/journal"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/tool"
	"pawl/internal/workspace"
)

// errSpecAccepted ends an interviewer's work without a further reply from the model.
var errSpecAccepted = errors.New("the user has accepted the spec")

// interview has the agent question the user until the user accepts a spec. It then runs the spec's gates on the base.
func interview(ctx context.Context, env *Env, subject string) error {
	const listLimit = 6000
	tree, err := env.Checkouts.Store().Tree(ctx, env.Spec.Base.Commit)
	if err != nil {
		return err
	}
	files := text.CodeBlock(text.TruncateMiddle(strings.Join(tree.Paths(), "\n"), listLimit))
	lines := []string{"The user wants this:", subject, "\nThe repository's files:", files}
	for _, gate := range env.Spec.Gates {
		lines = append(lines, fmt.Sprintf("One of its own gates is `%s`.", gate.Command()))
	}
	t := newMain(env, strings.Join(lines, "\n"))
	defer t.stopSession()
	if err := t.do(ctx); err != nil {
		return err
	}

	state := t.state()
	if state.Draft.Gates == nil {
		return nil
	}
	check := func(ctx context.Context) (run.Verified, error) { return checkDraftGates(ctx, env, state.Draft.Gates) }
	checked, err := journal.Stage(ctx, env.Journal, run.StageVerify, t.key(state.Iteration+1), check)
	if err != nil {
		return err
	}
	var notes []string
	for _, gate := range checked.Gates {
		if gate.Passed {
			notes = append(notes, fmt.Sprintf("`%s` already passes, so it cannot show that the goal is done", gate.Run))
		}
	}
	return env.Journal.Note(ctx, notes...)
}

// checkDraftGates runs each gate of a spec on the base, as a goal will when it starts.
func checkDraftGates(ctx context.Context, env *Env, gates []run.Gate) (checked run.Verified, err error) {
	verifier, err := env.Checkouts.Verifier(ctx)
	if err != nil {
		return checked, err
	}
	for _, gate := range gates {
		verifier.Gates = []run.Gate{gate}
		results, err := verifier.OnBase(ctx)
		if stop, ok := errors.AsType[*run.StopError](err); ok && stop.Ending == run.ErrorSetup {
			err = env.Journal.Note(ctx, "fix the spec or this machine before you run the goal: "+stop.Error())
		}
		if failed, ok := errors.AsType[*workspace.SetupError](err); ok {
			advice, adviceErr := env.Checkouts.SetupAdvice(ctx, failed)
			err = errors.Join(err, adviceErr, env.Journal.Note(ctx, advice...))
		}
		if err != nil {
			return checked, err
		}
		checked.Gates = append(checked.Gates, results...)
	}
	return checked, nil
}

// submitSpec implements the spec tool. None of the spec's commands runs before the user has seen them.
func (s *agentSession) submitSpec(ctx context.Context, callID string, draft run.Draft) (string, error) {
	t := s.task
	if t.state().Draft.Call != callID {
		source, goal, err := config.FormatGoal(draft)
		if err != nil {
			return "", fmt.Errorf("refused: %w", err)
		}
		name := cmp.Or(text.Slug(draft.Name), "goal")
		drafted := run.SpecDrafted{Call: callID, Name: name, Text: source, Gates: goal.Gates}
		if _, err := s.Record(ctx, t.key(0), drafted); err != nil {
			return "", tool.Fatal(err)
		}
	}
	err := checkReview(t.state().Review, "spec", func() (string, error) {
		return "Pawl will then run its gates once, in the sandbox, and save it.", nil
	})
	if _, revised := errors.AsType[revisionError](err); revised {
		return "", err
	}
	return "", tool.Fatal(cmp.Or(err, errSpecAccepted))
}
