// Package epic builds the features of an epic, each in a child run whose branch is stacked on those before it.
//
// The package keeps no progress of its own. Each call reads the child runs from the ledger, because the user may have
// answered, fixed or resumed one of them since the last call.
package epic

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/checkout"
	"pawl/internal/childrun"
	"pawl/internal/git"
	"pawl/internal/journal"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Epic is the run of an epic.
type Epic struct {
	Ledger    *ledger.Ledger
	Journal   *journal.Recorder
	Checkouts *checkout.Provider
	Repo      *git.Repo
	// Start runs a new child with a spec, under the epic's cap.
	Start func(context.Context, run.ID, run.Spec) (run.Run, error)
	// Continue resumes a child under the epic's cap.
	Continue func(context.Context, run.Handoff) (run.Run, error)
}

// Work returns the work of an epic's child runs, for its scan to record.
func Work(features []run.Feature) (work []run.ChildWork) {
	for i, feature := range features {
		work = append(work, run.ChildWork{WorkID: fmt.Sprint(i + 1), Title: feature.Title})
	}
	return work
}

// Build builds each feature whose predecessors are done. If all are then done, it records [run.Stacked] and returns
// nil. work is that of the scan, and onBase has the results of the epic's gates on its base.
func (e Epic) Build(ctx context.Context, work []run.ChildWork, onBase []run.GateResult) error {
	if e.Journal.State().Stack.Commit != "" {
		return nil
	}
	spec := e.Journal.Spec()
	green := greenGates(spec.Gates, onBase)
	if err := checkGates(spec.Features, green); err != nil {
		return err
	}
	for i, feature := range spec.Features {
		children := e.Journal.Summary().Children
		if slices.ContainsFunc(feature.After, func(before int) bool { return !isDone(children[before]) }) {
			continue
		}
		sequence := childrun.Sequence{
			Ledger: e.Ledger, Journal: e.Journal, Launcher: launcher{e, feature, green}, RechecksEnded: true,
		}
		if err := sequence.Run(ctx, work[i:i+1]); err != nil {
			return err
		}
		if child := e.Journal.Summary().Children[i]; child.Outcome == run.Violation {
			return child.Errorf("the feature %q (run %s): %s", child.Title, child.ID, child.Detail)
		}
	}
	if err := describeUnfinished(e.Journal.Summary().Children); err != nil {
		return err
	}
	stacked, err := e.stack(ctx)
	if err != nil {
		return err
	}
	return e.Journal.Add(ctx, stacked)
}

func isDone(child run.ChildRun) bool { return child.Outcome == run.Done }

// greenGates returns the gates that every feature must keep green. No single feature is expected to fix the others.
func greenGates(gates []run.Gate, onBase []run.GateResult) (green []run.Gate) {
	for i, gate := range gates {
		if onBase[i].Passed {
			green = append(green, gate)
		}
	}
	return green
}

// checkGates refuses an epic before anything is spent if a feature's branch could not be verified.
func checkGates(features []run.Feature, green []run.Gate) error {
	for _, feature := range features {
		if green == nil && feature.Gates == nil {
			return run.ErrorSetup.Errorf("no gate can check the feature %q, because all of the epic's gates are red "+
				"on the base. Add a line like \"gate: `make test`\" to its section, and start the epic again", feature.Title)
		}
	}
	return nil
}

// describeUnfinished returns the error that ends an epic whose features are not all done, or nil.
func describeUnfinished(children []run.ChildRun) error {
	ending := run.FailChildren
	var lines []string
	held := 0
	for _, child := range children {
		switch {
		case child.Outcome == "":
			held++
		case !isDone(child):
			lines = append(lines, fmt.Sprintf("the feature %q (run %s) is %s", child.Title, child.ID, child.Ending))
		}
		if child.Outcome == run.Waiting {
			ending = run.WaitFeatures
		}
	}
	if lines == nil {
		return nil
	}
	if held > 0 {
		lines = append(lines, "that holds up "+text.Count(held, "other feature"))
	}
	return ending.Errorf("%s", strings.Join(lines, ", and "))
}

// launcher implements [childrun.Launcher] for one feature.
type launcher struct {
	epic    Epic
	feature run.Feature
	green   []run.Gate
}

func (l launcher) Start(ctx context.Context, work run.ChildWork) (run.Run, error) {
	below, err := l.epic.stack(ctx)
	if err != nil {
		return run.Run{}, err
	}
	return l.epic.Start(ctx, work.Run, featureSpec(l.epic.Journal.Spec(), l.feature, l.green, below))
}

func (l launcher) Continue(ctx context.Context, earlier run.Handoff) (run.Run, error) {
	return l.epic.Continue(ctx, earlier)
}

// featureSpec returns the spec of the run that builds a feature on top of the finished ones.
func featureSpec(epic run.Spec, feature run.Feature, green []run.Gate, below run.Stacked) run.Spec {
	spec := epic
	spec.Tier, spec.Features, spec.Origin, spec.HandedOver, spec.Notes = run.TierFeature, nil, nil, nil, nil
	spec.Strategy, spec.Prompt, spec.Plan, spec.Evals = run.Plan, feature.Prompt, feature.Plan, feature.Evals
	spec.Gates = withoutRepeats(slices.Concat(green, below.Gates, feature.Gates))
	if below.Commit == epic.Base.Commit {
		return spec
	}
	spec.Base.UserCommit = cmp.Or(epic.Base.UserCommit, epic.Base.Commit)
	spec.Base.Commit, spec.Base.Name = below.Commit, below.Top.Branch
	if epic.Base.Head == epic.Base.Commit { // Otherwise the base still has the user's uncommitted changes.
		spec.Base.Head = below.Commit
	}
	if spec.OpensPullRequest && below.Top.URL != "" {
		spec.Base.Branch = below.Top.Branch
	}
	return spec
}

func withoutRepeats(gates []run.Gate) (unique []run.Gate) {
	for _, gate := range gates {
		isSame := func(other run.Gate) bool { return gate.Run != "" && other.Command() == gate.Command() }
		if !slices.ContainsFunc(unique, isSame) {
			unique = append(unique, gate)
		}
	}
	return unique
}
