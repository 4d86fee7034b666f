package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"pawl/internal/deliver"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/verify"
)

// maxMerged is the most lines that a change may add and remove, and be merged without a person.
const maxMerged = 400

// land merges what earlier runs at L3 have proposed, and the forge has passed since. So no process waits for CI.
func (e *execution) land(ctx context.Context) error {
	if e.Spec.Declared != run.L3 || !e.Spec.Proposes || e.Spec.DryRun {
		return nil
	}
	open, err := e.desk.Open(ctx)
	for i := 0; err == nil && i < len(open); i++ {
		if !open[i].MayMerge {
			continue
		}
		err = e.landOne(ctx, open[i])
		if declined, ok := errors.AsType[deliver.DeclinedError](err); ok {
			err = e.note(ctx, open[i].URL+" is not merged: "+declined.Why)
		}
	}
	return deliver.Fault(err)
}

func (e *execution) landOne(ctx context.Context, o deliver.Open) error {
	if err := e.desk.CheckReady(ctx, o, e.Spec.Base); err != nil {
		return err
	}
	onBase, err := e.gatesOnBase(ctx)
	if err == nil {
		err = e.chooseLevel(ctx, measuring)
	}
	switch {
	case err != nil:
		return err
	case !verify.Passed(onBase.Gates):
		return deliver.DeclinedError{Why: "the gates are red on " + e.Spec.Base.Name}
	case e.Spec.Level != run.L3:
		return deliver.DeclinedError{Why: "the loop is not at L3"}
	}
	if why, err := e.tryMerge(ctx, o, onBase.Gates); err != nil {
		return err
	} else if why != "" {
		return e.desk.LeaveToPeople(ctx, o, why)
	}
	// The gates took time, in which the loop may have been stopped.
	if err := e.journal.Hindrance(ctx); err != nil {
		return err
	}
	merged, err := e.desk.Merge(ctx, o, e.Spec.Base)
	if err != nil {
		return err
	}
	return errors.Join(e.note(ctx, "merged "+o.URL), e.rebase(ctx, merged))
}

// tryMerge merges a pull request with the base, here, and says why the result is for a person to decide, if it is.
func (e *execution) tryMerge(ctx context.Context, o deliver.Open, onBase []run.GateResult) (why string, err error) {
	store, base := e.Workspaces.Store, e.Spec.Base.Commit
	head, err := e.desk.Fetch(ctx, o, base)
	if err != nil {
		return "", err
	}
	merge, err := store.Merge(ctx, base, head.Commit)
	if merge == "" {
		return "it conflicts with " + o.Pull.Target, err
	}
	if why, err := e.checkMergeable(ctx, merge); why != "" || err != nil {
		return why, err
	}
	verified, err := e.verifier().OnChange(ctx, merge, onBase)
	if err == nil && (!verify.Passed(verified.Gates) || slices.ContainsFunc(verified.Gates, func(g run.GateResult) bool { return g.Flaky })) {
		why = "the gates do not pass on its merge with " + o.Pull.Target
	}
	return why, err
}

// checkMergeable says why a change on top of the base is not one to merge without a person, if it is not.
func (e *execution) checkMergeable(ctx context.Context, commit run.Commit) (why string, err error) {
	store, base := e.Workspaces.Store, e.Spec.Base.Commit
	changed, changedErr := store.Changed(ctx, base, commit)
	lines, plain, sizeErr := store.Size(ctx, base, commit)
	tests, testsErr := e.verifier().ExistingTests(ctx, commit)
	_, outside := e.forbidden(changed)
	switch err := errors.Join(changedErr, sizeErr, testsErr); {
	case err != nil:
		return "", err
	case len(outside) > 0:
		return "it changes what the loop may not: " + text.List(outside), nil
	case len(tests) > 0:
		return "it changes existing tests: " + text.List(tests), nil
	case !plain:
		return "it changes a binary file, a link or a submodule", nil
	case lines > maxMerged:
		return fmt.Sprintf("it changes %d lines, and the most is %d", lines, maxMerged), nil
	default:
		return "", nil
	}
}

// mayMerge reports whether a change is to be merged once CI has passed it. One that a person or another model has had a hand in is a person's to merge.
func (e *execution) mayMerge(ctx context.Context, piece run.Piece, commit run.Commit) (bool, error) {
	if e.Spec.Level != run.L3 || piece.FollowsUp || e.history.intervened || e.Spec.OtherModel {
		return false, nil
	}
	if e.state.CutShort != "" {
		return false, e.note(ctx, "the pull request is not merged automatically, because the agent was cut short")
	}
	if _, err := e.workspaces(ctx); err != nil {
		return false, err
	}
	why, err := e.checkMergeable(ctx, commit)
	if err != nil || why == "" {
		return err == nil, errors.Join(err, e.note(ctx, "the loop's next run merges it, if CI has passed it by then and nobody objects"))
	}
	return false, e.note(ctx, "it is for a person to merge, as "+why)
}

// watchMerges proposes the revert of each merge on which the mainline's CI went red. The loop must then earn L3 again.
func (e *execution) watchMerges(ctx context.Context) error {
	if !e.Spec.Proposes || e.Spec.DryRun {
		return nil
	}
	broken, err := e.desk.BrokenMerges(ctx)
	if err == nil && len(broken) > 0 {
		err = e.journal.Held(ctx) // The forge may have been slow, and a record that is reset stays so.
	}
	for i := 0; err == nil && i < len(broken); i++ {
		var url string
		if err = readiness.ResetRecord(ctx, e.Ledger, e.Spec, "CI went red on the merge of "+broken[i].URL); err == nil {
			url, err = e.desk.Revert(ctx, broken[i], e.Spec.Base)
		}
		if err == nil {
			err = e.note(ctx, fmt.Sprintf("CI went red on the merge of %s, so %s reverts it, and the loop drops to L2", broken[i].URL, url))
		}
	}
	return deliver.Fault(err)
}
