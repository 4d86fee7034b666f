package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"pawl/internal/config"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/tool"
)

// errAccepted ends an interviewer's work, which then needs no further reply.
var errAccepted = errors.New("a person has accepted the spec")

// interview has the agent question a person until they accept a spec, and then tries that spec's gates on the base.
func (e *execution) interview(ctx context.Context, subject string) error {
	const listed = 6000
	tree, err := e.Workspaces.Store.Tree(ctx, e.Spec.Base.Commit)
	if err != nil {
		return err
	}
	lines := []string{"The person wants this:", subject, "\nThe repository's files:", text.Fence(text.Clip(strings.Join(tree.Paths(), "\n"), listed))}
	for _, gate := range e.Spec.Gates {
		lines = append(lines, fmt.Sprintf("One of its own gates is `%s`.", gate.Run))
	}
	t := e.mainTask(strings.Join(lines, "\n"))
	if err := t.do(ctx); err != nil || t.memory.draft.Gates == nil {
		return err
	}
	tried, err := stage(ctx, e, run.StageVerify, t.key(t.memory.attempt+1), e.tryDraft)
	for _, gate := range tried.Gates {
		if gate.Passed && err == nil {
			err = e.note(ctx, fmt.Sprintf("`%s` already passes, so it proves nothing of the goal", gate.Run))
		}
	}
	return err
}

// tryDraft runs a spec's gates on the base, each as a goal will at its start.
func (e *execution) tryDraft(ctx context.Context) (tried run.Verified, err error) {
	if _, err := e.workspaces(ctx); err != nil {
		return tried, err
	}
	v := e.verifier()
	for _, gate := range e.main.memory.draft.Gates {
		v.Gates = []run.Gate{gate}
		results, err := v.OnBase(ctx)
		if stop, ok := errors.AsType[*run.StopError](err); ok && stop.Ending == run.ErrorSetup {
			err = e.note(ctx, "mend the spec or the machine before you run it, as "+stop.Error())
		}
		if tried.Gates = append(tried.Gates, results...); err != nil {
			return tried, err
		}
	}
	return tried, nil
}

// propose is the tool spec. No command of the spec's runs before a person has seen it.
func (w *worker) propose(ctx context.Context, place string, draft run.Draft) (string, error) {
	if w.memory.draft.Call != place {
		source, goal, err := config.FormatGoal(draft)
		if err != nil {
			return "", fmt.Errorf("refused: %w", err)
		}
		if _, err := w.Record(ctx, w.key(0), run.Drafted{Call: place, Name: cmp.Or(text.Slug(draft.Name), "goal"), Text: source, Gates: goal.Gates}); err != nil {
			return "", tool.Fatal(err)
		}
	}
	err := w.reviewed("spec", func() (string, error) { return "Pawl will then run its gates once, in the sandbox, and save it.", nil })
	if _, revised := errors.AsType[revision](err); revised {
		return "", err
	}
	return "", tool.Fatal(cmp.Or(err, errAccepted))
}

// deliverSpec writes an accepted spec into the working tree.
func (e *execution) deliverSpec(ended run.Ended) (delivered run.Delivered, err error) {
	if draft := e.main.memory.draft; ended.Outcome == run.Done {
		delivered.File, err = config.SaveGoal(e.Spec.Root, draft.Name, draft.Text)
	}
	return delivered, err
}
