// Package childrun carries out the child runs of a run, one after the other.
//
// A child is an ordinary run, with its own events, branch and outcome. Its calls are also reserved against its parent's
// cap, so that the cap is an upper bound for the parent and all its children together.
//
// The parent's scan records the ID of each child before any starts. A parent that is resumed therefore finds its
// children in the ledger, and continues the one that was cut short.
package childrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"pawl/internal/journal"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Launcher runs one child under its parent's cap, and returns when the child has ended.
type Launcher interface {
	// Start starts a new run. It returns an error with the outcome [run.Skipped] if the loop may open no
	// further pull request.
	Start(context.Context, run.ChildWork) (run.Run, error)
	// Continue resumes an earlier run, or answers its question.
	Continue(context.Context, run.Handoff) (run.Run, error)
}

// Sequence is the child runs of one parent.
type Sequence struct {
	Ledger *ledger.Ledger
	// Journal is the parent's.
	Journal  *journal.Recorder
	Launcher Launcher
	// RechecksEnded has Run look again at the children that have ended, because the user may have continued them.
	RechecksEnded bool
	// IsFinal, if set, selects further endings that concern only the child. Such a child neither stops its parent nor
	// is continued.
	IsFinal func(child run.Run) bool
}

// Run gives each piece of work to its child, in order. A child that fails does not hold up the others.
// Run returns an error only if the parent must stop, because it was interrupted or no other child could work either.
func (s Sequence) Run(ctx context.Context, all []run.ChildWork) error {
	mayOpenPulls, hadError := true, false
	for _, work := range all {
		known := s.Journal.Summary().Child(work.Run)
		hasEnded := known.Outcome != "" && !known.Unfinished && !s.RechecksEnded
		if hasEnded || !mayOpenPulls && work.OpensPull() && !work.Continues {
			continue
		}
		if err := CheckStopped(ctx, s.Journal); err != nil {
			return err
		}
		child, err := s.advance(ctx, work)
		if run.EndOf(err).Outcome == run.Skipped {
			mayOpenPulls = false
			if err := s.Journal.Note(ctx, "new work is left for a later run: "+err.Error()); err != nil {
				return err
			}
			continue
		}
		if err != nil {
			return fmt.Errorf("child run %s: %w", work.Run, err)
		}
		stop := s.sharedFailure(child)
		switch {
		case child.Involuntary && !child.Pruned && child.Parent == s.Journal.Summary().ID:
			// The child's machine may be unable to do the work, and the parent then moves with the child.
			stop = cmp.Or(CheckStopped(ctx, s.Journal), run.Interruption.Errorf("child run %s: %s", child.ID, child.Detail))
		case child.Outcome == run.Interrupted:
			stop = CheckStopped(ctx, s.Journal) // The user may have stopped only the child.
		case work.Continues && IsAtOwnCap(child):
			stop = nil // Part of its cap was spent under an earlier parent, so this one has money left.
		case !hadError && mayBeOwnError(child):
			stop, hadError = nil, true
		}
		if err := s.record(context.WithoutCancel(ctx), work, child, stop != nil); err != nil || stop != nil {
			return errors.Join(err, stop)
		}
		if child.Ending == run.SkipBaseRed {
			return nil // The others start from the same base.
		}
	}
	return nil
}

// CheckStopped returns the error that ends a parent which has been interrupted or asked to stop, or nil.
func CheckStopped(ctx context.Context, parent *journal.Recorder) error {
	if cause := context.Cause(ctx); cause != nil {
		return run.Interruption.Errorf("%w", cause)
	}
	return parent.Writer().CheckStopped(ctx)
}

// advance starts or continues a child if there is anything left for it to do, and returns the child.
func (s Sequence) advance(ctx context.Context, work run.ChildWork) (run.Run, error) {
	parent := s.Journal.Summary()
	child, err := s.Ledger.Find(ctx, work.Run)
	switch isOurs := child.Parent == parent.ID; {
	case errors.Is(err, ledger.ErrNoRun) && !work.Continues:
		return s.Launcher.Start(ctx, work)
	case err != nil, child.Pruned:
		return child, err
	case !isOurs && !work.Continues:
		return child, nil // A later run has taken the child over.
	case !isOurs && work.Answer != "" && child.Ending == run.WaitQuestion:
		return s.Launcher.Continue(ctx, run.Handoff{Run: child.ID, Answer: work.Answer})
	case child.Outcome == run.Running, child.Involuntary, s.sharedFailure(child) != nil,
		child.Outcome == run.Interrupted && (!isOurs || parent.Child(child.ID).Unfinished):
		return s.Launcher.Continue(ctx, run.Handoff{Run: child.ID})
	default:
		return child, nil
	}
}

func (s Sequence) record(ctx context.Context, work run.ChildWork, child run.Run, unfinished bool) error {
	parent, err := s.Ledger.Find(ctx, s.Journal.Summary().ID)
	if err != nil {
		return err
	}
	ended := run.ChildRun{
		ID:         child.ID,
		Title:      work.Title,
		Ending:     child.Ending,
		Detail:     text.FirstLine(child.Detail, 300),
		Cost:       child.Cost,
		Branch:     child.Branch,
		Commit:     child.Commit,
		URL:        child.URL,
		Helped:     child.Interventions > 0,
		Unfinished: unfinished,
	}
	if s.RechecksEnded && ended == s.Journal.Summary().Child(child.ID) {
		return nil
	}
	return s.Journal.Add(ctx, run.ChildEnded{Total: parent.Cost, ChildRun: ended})
}

// sharedFailure returns the error that ends the parent if a child has ended in a way that the next child would too.
func (s Sequence) sharedFailure(child run.Run) error {
	if s.IsFinal != nil && s.IsFinal(child) {
		return nil
	}
	if child.Outcome != run.Errored && child.Ending != run.HaltBudget && child.Ending != run.WaitQuota {
		return nil
	}
	cause := fmt.Errorf("child run %s: %s", child.ID, child.Detail)
	return &run.StopError{Ending: child.Ending, Until: child.ResumeAt, Cause: cause}
}

// IsAtOwnCap reports whether a child has halted at its own cap on one run, and not at one that it shares.
func IsAtOwnCap(child run.Run) bool {
	return child.Ending == run.HaltBudget && !child.AtParentCap && child.ResumeAt.IsZero()
}

// Conclude returns the error that ends a parent which has no work of its own, after [Sequence.Run] has returned nil.
// It returns nil if the parent is done. A child that waits for the user does not make its parent wait.
func Conclude(children []run.ChildRun) error {
	var (
		failed  []string
		skipped error
		worked  bool
	)
	for _, child := range children {
		switch {
		case child.Outcome == run.Violation:
			return child.Errorf("child run %s: %s", child.ID, child.Detail)
		case child.IsFailure():
			failed = append(failed, string(child.ID))
		case child.Outcome == run.Skipped:
			skipped = child.Errorf("child run %s: %s", child.ID, child.Detail)
		case child.Outcome != "":
			worked = true
		}
	}
	switch {
	case failed != nil:
		return run.FailChildren.Errorf("%s did not succeed: %s", text.Count(len(failed), "child run"), text.List(failed))
	case worked:
		return nil
	case skipped != nil:
		return skipped
	default:
		return run.SkipParked.Errorf("no child run could start")
	}
}

// mayBeOwnError reports whether a child's error may come from its own work, and would then hold up the others in every
// run of the loop. That is an error while it read about that work, or in setup after the agent had changed something.
func mayBeOwnError(child run.Run) bool {
	inScan := child.Ending == run.ErrorForge && child.Steps == 0 && !child.Undelivered
	return inScan || child.Ending == run.ErrorSetup && child.Steps > 0 && !child.Undelivered
}
