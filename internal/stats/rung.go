package stats

import (
	"cmp"
	"slices"

	"pawl/internal/run"
)

// RungRecord is the record of one worker on one rung of a ladder. Its JSON names are public and must not change.
type RungRecord struct {
	Rung  int    `json:"rung"`
	Model string `json:"model"`
	Agent string `json:"agent,omitempty"`
	// Enough is the share of the runs that came to this worker in which one of its attempts was done.
	Enough Rate `json:"enough"`
	// Accepted counts the worker's changes that were merged.
	Accepted int `json:"accepted"`
	// Cost is that of all the worker's attempts. It is nil if the worker is unmetered.
	Cost *run.Money `json:"cost_usd"`
	// CostPerAccepted is nil if the cost is unknown, or if no change was merged.
	CostPerAccepted *run.Money `json:"cost_per_accepted_usd"`
}

// WorkerName names the rung's agent and model.
func (r RungRecord) WorkerName() string {
	return run.Attempt{Model: r.Model, Agent: r.Agent}.WorkerName()
}

// ScoreRungs summarizes the attempts of some runs, from the lowest rung to the highest.
func ScoreRungs(runs []run.Run) []RungRecord {
	type key struct {
		rung         int
		model, agent string
	}
	type totals struct {
		tried, enough, accepted int
		cost                    run.Money
		unmetered               bool
	}
	byKey := map[key]totals{}
	for _, r := range runs {
		wasEnough := map[key]bool{}
		for _, a := range r.Attempts {
			k := key{a.Rung, a.Model, a.Agent}
			t := byKey[k]
			t.cost, t.unmetered = t.cost+a.Cost, t.unmetered || a.Unmetered
			if a.Chosen && r.ProposalStatus.IsMerged() {
				t.accepted++
			}
			byKey[k] = t
			if isDecided(a.Ending) {
				wasEnough[k] = wasEnough[k] || a.Outcome == run.Done
			}
		}
		for k, enough := range wasEnough {
			t := byKey[k]
			if t.tried++; enough {
				t.enough++
			}
			byKey[k] = t
		}
	}

	records := []RungRecord{}
	for k, t := range byKey {
		record := RungRecord{Rung: k.rung, Model: k.model, Agent: k.agent, Accepted: t.accepted}
		record.Enough = NewRate(t.enough, t.tried)
		if !t.unmetered {
			record.Cost, record.CostPerAccepted = &t.cost, average(t.cost, t.accepted)
		}
		records = append(records, record)
	}
	slices.SortFunc(records, func(a, b RungRecord) int {
		return cmp.Or(a.Rung-b.Rung, cmp.Compare(a.WorkerName(), b.WorkerName()))
	})
	return records
}
