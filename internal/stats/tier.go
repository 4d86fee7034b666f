package stats

import "pawl/internal/run"

// tierTask is the tier of a plan's tasks, which are not runs.
const tierTask run.Tier = "task"

// TierRecord says how often the work of one tier succeeds. Its JSON names are public and must not change.
type TierRecord struct {
	Tier run.Tier `json:"tier"`
	// Success is the share of tries at a task that were done. For a feature or an epic, it is the share that was done
	// without the user's help.
	Success Rate `json:"success"`
}

func scoreTiers(runs tallies) []TierRecord {
	var ended, done int
	for _, t := range runs {
		ended += t.Runs * t.TasksEnded
		done += t.Runs * t.TasksDone
	}
	records := []TierRecord{{tierTask, NewRate(done, ended)}}
	for _, tier := range []run.Tier{run.TierFeature, run.TierEpic} {
		decided := runs.where(func(t run.Tally) bool { return t.Tier == tier && isDecided(t.Ending) })
		records = append(records, TierRecord{tier, decided.rate(succeededUnaided)})
	}
	return records
}
