package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pawl/internal/bench"
	"pawl/internal/bench/mining"
	"pawl/internal/disk"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/project"
	"pawl/internal/text"
)

// These are the defaults of a [MiningRequest].
const (
	DefaultMiningLimit = 20
	DefaultMiningTime  = 15 * time.Minute
)

var errOutOfTime = errors.New("out of time")

// MiningRequest asks for the tasks of a benchmark.
type MiningRequest struct {
	// Limit is the number of tasks at which mining stops.
	Limit int
	Time  time.Duration
	// Seeded makes up for too few tasks with seeded faults.
	Seeded bool
	// Again examines the changes that were examined before.
	Again bool
	// File, if set, has instances to examine in place of the history.
	File string
	// Progress is called with each step.
	Progress func(doing string)
}

// Mine finds tasks for the session's repository, and stores them. It calls no model, and records no run.
func Mine(ctx context.Context, s *home.Session, req MiningRequest) (mining.Found, error) {
	found, err := mine(ctx, s, req)
	return found, s.RedactError(err)
}

func mine(ctx context.Context, s *home.Session, req MiningRequest) (found mining.Found, err error) {
	var instances []bench.Instance
	if req.File != "" {
		if instances, err = readInstances(s.Abs(req.File)); err != nil {
			return found, fmt.Errorf("%s: %w", req.File, err)
		}
	}
	p, miner, err := newMiner(ctx, s)
	if err != nil {
		return found, err
	}
	if len(miner.Lab.Spec.Gates) == 0 {
		return found, errors.New("no tests were found: give their command under `gates` in .pawl/config.yaml")
	}
	if _, err := miner.Lab.CheckSandbox(ctx); err != nil {
		return found, home.MachineError{Err: err}
	}
	var notes []string
	if connected, err := p.ConnectForge(ctx, project.EnvOrGH); err == nil {
		miner.Issues = connected
	} else if !errors.Is(err, project.ErrNoForge) && req.File == "" {
		notes = append(notes, "The texts are the messages of commits and not their issues, because "+err.Error())
	}
	miner.Progress, miner.Secrets = req.Progress, s.Secrets()
	if err := miner.Load(ctx, req.Again); err != nil {
		return found, s.Home.WriteError(err)
	}

	head, limit := miner.Lab.Spec.Base.Commit, cmp.Or(req.Limit, DefaultMiningLimit)
	timeLimit := cmp.Or(req.Time, DefaultMiningTime)
	inTime := func(search func(context.Context) error) error {
		limited, cancel := context.WithTimeoutCause(ctx, timeLimit, errOutOfTime)
		defer cancel()
		if err := search(limited); err == nil || ctx.Err() != nil || limited.Err() == nil {
			return err
		}
		notes = append(notes, "The time of "+text.Duration(timeLimit)+" is up. The same command goes on from there.")
		return nil
	}
	if req.File != "" {
		err = inTime(func(ctx context.Context) error { return miner.Import(ctx, head, instances) })
	} else {
		err = inTime(func(ctx context.Context) error { return miner.History(ctx, head, limit) })
	}
	if err == nil && req.Seeded {
		err = inTime(func(ctx context.Context) error { return miner.Faults(ctx, head, limit) })
	}
	if err != nil {
		return found, s.Home.WriteError(err)
	}
	found = miner.Found()
	found.Notes = slices.Compact(slices.Concat(found.Notes, notes))
	if len(found.Tasks) < limit && req.File == "" && p.Repo.IsShallow() {
		found.Notes = append(found.Notes, "This clone is shallow. For older commits, run `git fetch --unshallow`.")
	}
	return found, nil
}

func newMiner(ctx context.Context, s *home.Session) (*project.Project, *mining.Miner, error) {
	l, err := s.Home.Ledger(ctx)
	if err != nil {
		return nil, nil, err
	}
	p, err := project.Load(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	if p.Repo.IsPartial() {
		return nil, nil, errors.New("a partial clone lacks the files of older commits: use a clone made without --filter")
	}
	lab, err := job.NewBuilder(s, p).Lab(ctx)
	return p, &mining.Miner{Lab: lab, Catalog: bench.Catalog{Ledger: l, Repo: p.Key}}, err
}

func readInstances(file string) ([]bench.Instance, error) {
	data, err := disk.ReadFile(os.OpenFile, file, bench.MaxFileBytes)
	if err != nil {
		return nil, err
	}
	return bench.ParseInstances(data)
}

// ExportTasks returns the tasks of the session's repository as instances. It leaves out the seeded faults, whose bases
// no other program could find.
func ExportTasks(ctx context.Context, s *home.Session) ([]bench.Instance, error) {
	p, miner, err := newMiner(ctx, s)
	if err != nil {
		return nil, s.RedactError(err)
	}
	tasks, err := miner.Catalog.Tasks(ctx)
	if err != nil {
		return nil, home.MachineError{Err: err}
	}
	name := filepath.Base(p.Repo.Main)
	if p.Repo.Origin.Host != "" {
		name = strings.TrimSuffix(strings.Trim(p.Repo.Origin.Path, "/"), ".git")
	}
	var instances []bench.Instance
	for _, task := range slices.DeleteFunc(tasks, func(t bench.Task) bool { return t.Origin == bench.Seeded }) {
		instance, err := mining.Export(ctx, miner.Lab, name, task)
		if err != nil {
			return nil, s.RedactError(fmt.Errorf("the task %s: %w", task.ID, err))
		}
		instances = append(instances, instance)
	}
	if instances == nil {
		return nil, errors.New("there is no task to export, apart from any seeded faults: find some with " +
			text.Command("bench mine"))
	}
	secrets := s.Secrets()
	for i := range instances {
		instances[i].Patch = secrets.Redact(instances[i].Patch)
		instances[i].TestPatch = secrets.Redact(instances[i].TestPatch)
	}
	return instances, nil
}
