package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/journal"
	"pawl/internal/ledger"
	"pawl/internal/ledger/postgres"
	"pawl/internal/project"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/runner"
)

// imported is the result of copying a ledger into the fleet's.
type imported struct {
	Runs int `json:"runs"`
	// Left are the unfinished runs that no worker can continue.
	Left []leftRun `json:"left,omitzero"`
}

// leftRun is a run whose checkpoints have not been copied.
type leftRun struct {
	Run run.ID `json:"run"`
	Why string `json:"why"`
}

// importLedger copies an SQLite ledger into the fleet's ledger, with the checkpoints of the runs that are unfinished.
func importLedger(ctx context.Context, s *home.Session, file string) (result imported, err error) {
	l, err := s.Home.Ledger(ctx)
	if err != nil {
		return result, err
	}
	if _, err := os.Stat(file); err != nil {
		return result, fmt.Errorf("give the path of a ledger.db: %w", err)
	}
	source, err := ledger.OpenFile(ctx, file, time.Now)
	if err != nil {
		return result, err
	}
	defer source.Close()
	if result.Runs, err = postgres.Copy(ctx, l, source); err != nil {
		return result, err
	}
	for _, outcome := range []run.Outcome{run.Running, run.Waiting, run.Interrupted, run.Halted, run.Errored, run.Failed} {
		mayBeOvertaken := outcome != run.Running && outcome != run.Waiting
		runs, err := source.List(ctx, ledger.Filter{Outcome: outcome, NotSuperseded: mayBeOvertaken, Limit: math.MaxInt32})
		if err != nil {
			return result, err
		}
		for _, r := range runs {
			if err := copyCheckpoints(ctx, s.Home.Session(s.Dir, ""), l, r); err != nil {
				result.Left = append(result.Left, leftRun{Run: r.ID, Why: err.Error()})
			}
		}
	}
	return result, nil
}

// copyCheckpoints copies a run's commits from this machine's store into the ledger, if a worker would continue the run.
// It releases the session.
func copyCheckpoints(ctx context.Context, s *home.Session, l *ledger.Ledger, r run.Run) (err error) {
	defer s.Release()
	defer func() { err = s.RedactError(err) }()
	record, err := runlog.Read(ctx, l, r.ID)
	if err != nil || r.Pruned || !record.Spec().IsForWorkers() {
		return err
	}
	var state journal.State
	for _, event := range record.Events {
		state.Apply(event)
	}
	heads := []run.Commit{r.Checkpoint, r.PendingChanges}
	for _, task := range state.Tasks() {
		heads = append(heads, task.Heads...)
	}
	heads = slices.DeleteFunc(heads, func(head run.Commit) bool { return head == "" || head == r.Base })
	if len(heads) == 0 {
		return nil
	}

	j := runner.Job{Spec: record.Spec()}
	p, err := project.LoadForRun(ctx, s, j.Spec)
	if err == nil {
		err = job.NewBuilder(s, p).ResolveWorkspaces(ctx, &j) // This finds the repository's secrets.
	}
	if err != nil {
		return err
	}
	store, known := p.Store(), []run.Commit{r.Base}
	for _, head := range slices.Compact(slices.Sorted(slices.Values(heads))) {
		if !store.Has(ctx, head) {
			return errors.New("its checkpoints are not on this machine")
		}
		if hasSecret, err := store.HistoryAddsSecret(ctx, j.Secrets, head, known...); hasSecret || err != nil {
			return cmp.Or(err, errors.New("a checkpoint holds a secret"))
		}
		data, err := store.Pack(ctx, head, known...)
		if err == nil {
			err = l.Maintenance().ImportPack(ctx, r.ID, ledger.Pack{Base: r.Base, Data: data})
		}
		if err != nil {
			return err
		}
		known = append(known, head)
	}
	return nil
}
