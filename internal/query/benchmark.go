package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"pawl/internal/bench"
	"pawl/internal/bench/report"
	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/project"
	"pawl/internal/run"
	"pawl/internal/text"
)

// BenchmarkReport returns the report of some benchmarks. Without any, it is that of the last benchmark of the session's
// repository.
func BenchmarkReport(ctx context.Context, s *home.Session, ids []run.ID) (report.Report, error) {
	if len(ids) == 0 {
		r, ok, err := LastBenchmark(ctx, s)
		if err == nil && !ok {
			err = errors.New("this repository has no benchmark with a result: start one with " +
				text.Command("bench run --budget USD"))
		}
		return r, err
	}
	l, err := s.Home.Ledger(ctx)
	if err != nil {
		return report.Report{}, err
	}
	var benchmarks []run.Run
	for _, id := range ids {
		r, err := l.Find(ctx, id)
		switch {
		case err != nil:
			return report.Report{}, err
		case r.Scores == nil:
			return report.Report{}, fmt.Errorf("run %s is not a benchmark: %s lists the runs", r.ID, text.Command("runs"))
		case benchmarks != nil && r.Repo != benchmarks[0].Repo:
			return report.Report{}, fmt.Errorf("the benchmarks %s and %s are of different repositories", benchmarks[0].ID, r.ID)
		}
		benchmarks = append(benchmarks, r)
	}
	slices.SortFunc(benchmarks, func(a, b run.Run) int { return a.Started.Compare(b.Started) })
	return report.New(slices.CompactFunc(benchmarks, func(a, b run.Run) bool { return a.ID == b.ID })...), nil
}

// LastBenchmark returns the report of the last benchmark of the session's repository. It reports false if there is
// none.
func LastBenchmark(ctx context.Context, s *home.Session) (report.Report, bool, error) {
	repo, err := s.Repo(ctx)
	if err != nil {
		return report.Report{}, false, err
	}
	l, err := s.Home.Ledger(ctx)
	if err != nil {
		return report.Report{}, false, err
	}
	last, ok, err := bench.Catalog{Ledger: l, Repo: repo.Key}.Latest(ctx)
	if !ok {
		return report.Report{}, false, err
	}
	return report.New(last), true, nil
}

// BenchmarkResult returns the result of the last benchmark that says most about the runs of a loop. If loop is empty,
// it is about goals. It reports false if there is none.
func BenchmarkResult(ctx context.Context, s *home.Session, loop string) (report.Result, bool, error) {
	r, ok, err := LastBenchmark(ctx, s)
	if !ok {
		return report.Result{}, false, err
	}
	p, err := project.Load(ctx, s)
	if err != nil {
		return report.Result{}, false, err
	}
	declared, _ := config.LoadLoop(p.Root, loop) // Without a loop, the default model applies.
	result, ok := r.For(cmp.Or(declared.Model, p.DefaultModel()))
	return result, ok, nil
}

// Benchmark returns the report of a served repository's last benchmark. It has no runs if there is none.
func (d Dashboard) Benchmark(ctx context.Context, repoName string) (report.Report, error) {
	repo, err := d.Repos.Find(repoName)
	if err != nil {
		return report.Report{}, err
	}
	last, ok, err := bench.Catalog{Ledger: d.Ledger, Repo: repo.Key}.Latest(ctx)
	if !ok {
		return report.New(), err
	}
	return report.New(last), nil
}
