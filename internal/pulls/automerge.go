package pulls

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"pawl/internal/checkout"
	"pawl/internal/deliver"
	"pawl/internal/journal"
	"pawl/internal/ledger"
	"pawl/internal/proof"
	"pawl/internal/protect"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/verify"
)

// maxMergedLines is the most lines that a change may add and remove and still be merged automatically.
const maxMergedLines = 400

// AutoMerger merges the pull requests of a loop at L3. No process waits for CI: one run opens a pull request,
// a later run merges it, and the runs after that check CI on the merge.
type AutoMerger struct {
	Ledger    *ledger.Ledger
	Journal   *journal.Recorder
	Checkouts *checkout.Provider
	Publisher *deliver.Publisher
	// ConfirmLevel chooses the run's level again, with an audit if one is needed.
	ConfirmLevel func(context.Context) error
}

// Allows reports whether the run's change is to be merged once CI has passed. A change that the user or another
// model has contributed to is never merged automatically.
func (a AutoMerger) Allows(ctx context.Context, item run.WorkItem, commit run.Commit) (bool, error) {
	spec := a.Journal.Spec()
	if spec.Level != run.L3 || item.IsFollowUp || a.Journal.State().UserIntervened || spec.ModelOverridden {
		return false, nil
	}
	var why string
	switch summary := a.Journal.Summary(); {
	case summary.CutShort != "":
		why = "the agent was cut short"
	case run.MissingTests(summary.Gates) != nil:
		why = "some tests that ran on the base no longer run"
	default:
		var err error
		if why, err = a.needsReview(ctx, commit, summary.Proof); err != nil {
			return false, err
		}
	}
	if worker := spec.OtherWorker(); why == "" && worker != "" {
		record, err := readiness.ReadRecord(ctx, a.Ledger, spec)
		if err != nil {
			return false, err
		}
		why = record.MissingFor(worker)
	}
	if why == "" {
		var err error
		if why, err = (merger{a.Publisher}).whyTokenMayNotMerge(ctx); err != nil {
			return false, deliver.WrapForgeError(err)
		}
	}
	if why != "" {
		return false, a.Journal.Note(ctx, "the pull request is not merged automatically, because "+why)
	}
	return true, a.Journal.Note(ctx, "the loop's next run merges it, if CI has passed it by then and nobody objects")
}

// needsReview returns the reason why a change on top of the base needs a maintainer's review, or "".
// evidence is the proof of the change, or nil if it has none.
func (a AutoMerger) needsReview(ctx context.Context, commit run.Commit, evidence *run.Proof) (why string, err error) {
	verifier, err := a.Checkouts.Verifier(ctx)
	if err != nil {
		return "", err
	}
	changed, changedErr := verifier.Store.Compare(verifier.Base, commit).Files(ctx)
	lines, plain, sizeErr := verifier.Store.Compare(verifier.Base, commit).Size(ctx)
	tests, testsErr := verifier.EditedTests(ctx, commit)
	changesSource, sourceErr := proof.IsNeeded(ctx, verifier, commit)
	_, forbidden := protect.Forbidden(a.Journal.Spec(), changed)
	switch err := errors.Join(changedErr, sizeErr, testsErr, sourceErr); {
	case err != nil:
		return "", err
	case a.Journal.Spec().AllowRed:
		return "allow_red lets tests fail", nil
	case len(forbidden) > 0:
		return "it changes files that the loop may not change: " + text.List(forbidden), nil
	case len(tests) > 0:
		return "it changes existing tests: " + text.List(tests), nil
	case !plain:
		return "it changes a binary file, a link or a submodule", nil
	case lines > maxMergedLines:
		return fmt.Sprintf("it changes %d lines, and the limit is %d", lines, maxMergedLines), nil
	case changesSource && evidence == nil:
		return "it changes source, and has no proof", nil
	case changesSource && evidence.Verdict != run.Proven && evidence.Verdict != run.Covered:
		return "it is unproven: " + evidence.Detail, nil
	default:
		return "", nil
	}
}

// MergeReady merges the pull requests that earlier runs at L3 have opened and that CI has passed since.
// After a merge, the run continues from the new base.
func (a AutoMerger) MergeReady(ctx context.Context) error {
	if spec := a.Journal.Spec(); spec.DeclaredLevel != run.L3 || !spec.OpensPullRequest || spec.DryRun {
		return nil
	}
	open, err := a.Publisher.Tracker.Open(ctx)
	if err != nil {
		return deliver.WrapForgeError(err)
	}
	for _, pull := range open {
		if !pull.AutoMerge {
			continue
		}
		err := a.mergeOne(ctx, pull)
		if declined, ok := errors.AsType[deliver.DeclinedError](err); ok {
			err = a.Journal.Note(ctx, pull.URL+" is not merged: "+declined.Why)
		}
		if err != nil {
			return deliver.WrapForgeError(err)
		}
	}
	return nil
}

func (a AutoMerger) mergeOne(ctx context.Context, pull deliver.Pull) error {
	m, base := merger{a.Publisher}, a.Journal.Spec().Base
	if err := m.checkReady(ctx, pull, base); err != nil {
		return err
	}
	// A request that has failed, or still waits, has left the pull request as it was.
	if runs, err := a.Ledger.OfProposal(ctx, pull.Proposal); err != nil {
		return err
	} else if slices.ContainsFunc(runs, run.Run.HadIntervention) {
		return m.leaveToMaintainers(ctx, pull, "a change to it has been asked for")
	}
	onBase, err := a.Checkouts.CheckBase(ctx)
	if err != nil {
		return err
	}
	switch err := a.ConfirmLevel(ctx); {
	case err != nil:
		return err
	case !verify.Passed(onBase.Gates):
		return declined("the gates are red on " + base.Name)
	case a.Journal.Spec().Level != run.L3:
		return declined("the loop is not at L3")
	}
	switch why, err := a.verifyMerge(ctx, pull, onBase.Gates); {
	case err != nil:
		return err
	case why != "":
		return m.leaveToMaintainers(ctx, pull, why)
	}
	// The user may have stopped the loop while the gates ran.
	if err := a.Journal.Writer().CheckStopped(ctx); err != nil {
		return err
	}
	merged, err := m.merge(ctx, pull, base)
	if err != nil {
		return err
	}
	return errors.Join(a.Journal.Note(ctx, "merged "+pull.URL), a.Checkouts.SetBase(ctx, merged))
}

// verifyMerge merges a pull request into the base locally, and runs the gates on the result.
// It returns the reason why a maintainer must decide, or "".
func (a AutoMerger) verifyMerge(ctx context.Context, pull deliver.Pull, onBase []run.GateResult) (string, error) {
	verifier, err := a.Checkouts.Verifier(ctx)
	if err != nil {
		return "", err
	}
	head, err := FetchHead(ctx, a.Publisher, pull)
	if err != nil {
		return "", err
	}
	merge, err := verifier.Store.Merge(ctx, verifier.Base, head.Commit)
	if merge == "" {
		return "it conflicts with " + pull.Remote.Target, err
	}
	// A run that cannot be read has no proof to show.
	opener, _ := a.Ledger.Find(ctx, pull.Run)
	if why, err := a.needsReview(ctx, merge, opener.Proof); why != "" || err != nil {
		return why, err
	}
	verified, err := verifier.OnChange(ctx, merge, onBase)
	flaky := slices.ContainsFunc(verified.Gates, func(g run.GateResult) bool { return g.Flaky })
	if err != nil || verify.Passed(verified.Gates) && !flaky && run.MissingTests(verified.Gates) == nil {
		return "", err
	}
	return "the gates do not pass on its merge with " + pull.Remote.Target, nil
}

// RevertBroken opens a revert for each of the loop's merges that has turned CI red. The loop must then earn L3 again.
func (a AutoMerger) RevertBroken(ctx context.Context) error {
	spec, m := a.Journal.Spec(), merger{a.Publisher}
	if !spec.OpensPullRequest || spec.DryRun {
		return nil
	}
	broken, err := m.brokenMerges(ctx, spec.Base.Branch)
	if err != nil {
		return deliver.WrapForgeError(err)
	}
	for _, p := range broken {
		if err := a.revertOne(ctx, spec, p); err != nil {
			return deliver.WrapForgeError(err)
		}
	}
	return nil
}

func (a AutoMerger) revertOne(ctx context.Context, spec run.Spec, p run.Proposal) error {
	// The run may have been lost while the forge was slow, and resetting the record cannot be undone.
	if err := a.Journal.Writer().CheckOwnership(ctx); err != nil {
		return err
	}
	cause := "CI failed on the merge of " + p.URL
	if err := readiness.ResetRecord(ctx, a.Ledger, spec, cause); err != nil {
		return err
	}
	url, err := merger{a.Publisher}.revert(ctx, p, spec.Base, spec.Commit.Prefix, a.Checkouts.Commit)
	if err != nil {
		return err
	}
	return a.Journal.Note(ctx, fmt.Sprintf("%s, so %s reverts it, and the loop drops to L2", cause, url))
}
