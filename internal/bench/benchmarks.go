package bench

import (
	"context"
	"slices"

	"pawl/internal/ledger"
	"pawl/internal/run"
)

// maxEmptyBenchmarks is how many benchmarks without a result are passed over in search of one that has some.
const maxEmptyBenchmarks = 20

// Latest returns the repository's last benchmark in which a task has counted. It reports false if there is none.
func (c Catalog) Latest(ctx context.Context) (run.Run, bool, error) {
	runs, err := c.Ledger.List(ctx, ledger.Filter{RepoLoop: c.owner(), OnlyBenchmarks: true, Limit: maxEmptyBenchmarks})
	for _, r := range runs {
		if r.Scores != nil && slices.ContainsFunc(r.Scores.Tasks, func(t run.TaskScored) bool { return t.Excluded == "" }) {
			return r, true, nil
		}
	}
	return run.Run{}, false, err
}
