// Package report compares the candidates of benchmarks, and recommends one. It does no I/O.
//
// The JSON names of its types are public and must not change.
package report

import (
	"cmp"
	"fmt"
	"slices"

	"pawl/internal/run"
	"pawl/internal/text"
)

// Report is the answer of one or more benchmarks.
type Report struct {
	// Results has an entry for each candidate, on the tasks that are real fixes.
	Results []Result `json:"results"`
	// Seeded has the same for the seeded faults, if there were any.
	Seeded []Result `json:"seeded,omitempty"`
	// Comparisons has an entry for each pair of candidates, on the tasks of [Report.Main].
	Comparisons []Comparison `json:"comparisons"`
	// Tasks lists the tasks that count, newest first.
	Tasks []run.TaskScored `json:"tasks"`
	// Recommended is nil if no candidate has solved a task.
	Recommended *Recommendation `json:"recommended"`
	Notes       []string        `json:"notes"`
	// Runs are the benchmarks.
	Runs []run.ID `json:"runs"`
}

// Main returns the results that decide the recommendation. They are those of the seeded faults only if there is no
// other task.
func (r Report) Main() []Result {
	if len(r.Seeded) > 0 && r.Results[0].Tasks == 0 {
		return r.Seeded
	}
	return r.Results
}

// New returns the report of some benchmarks, oldest first. Only the tasks that every candidate has had count. Where a
// candidate has had a task twice, the later trial counts.
func New(benchmarks ...run.Run) Report {
	r := Report{Results: []Result{}, Comparisons: []Comparison{}, Notes: []string{}, Runs: []run.ID{}}
	var candidates []run.Candidate
	candidates, r.Tasks = merge(benchmarks)
	for _, b := range benchmarks {
		r.Runs = append(r.Runs, b.ID)
	}
	isSeeded := func(t run.TaskScored) bool { return t.Seeded }
	fixes := slices.DeleteFunc(slices.Clone(r.Tasks), isSeeded)
	seeded := slices.DeleteFunc(slices.Clone(r.Tasks), func(t run.TaskScored) bool { return !t.Seeded })
	for i, candidate := range candidates {
		r.Results = append(r.Results, newResult(candidate, fixes, i))
		if len(seeded) > 0 {
			r.Seeded = append(r.Seeded, newResult(candidate, seeded, i))
		}
	}
	main := r.Main()
	for i, a := range main {
		for _, b := range main[i+1:] {
			r.Comparisons = append(r.Comparisons, compare(a, b))
		}
	}
	r.Recommended = recommend(main)
	r.addNotes(benchmarks, fixes)
	return r
}

// merge returns the candidates of some benchmarks, and the tasks that have a trial for each of those.
func merge(benchmarks []run.Run) (candidates []run.Candidate, tasks []run.TaskScored) {
	byID, trials := map[string]run.TaskScored{}, map[string]map[string]run.Trial{}
	for _, b := range benchmarks {
		for _, c := range b.Scores.Candidates {
			if trials[c.String()] == nil {
				candidates, trials[c.String()] = append(candidates, c), map[string]run.Trial{}
			}
		}
		for _, task := range b.Scores.Tasks {
			if task.Excluded != "" {
				continue
			}
			byID[task.ID] = task
			for i, trial := range task.Trials {
				trials[b.Scores.Candidates[i].String()][task.ID] = trial
			}
		}
	}
	tasks = []run.TaskScored{}
	for id, task := range byID {
		task.Trials = nil
		for _, c := range candidates {
			if trial, ok := trials[c.String()][id]; ok {
				task.Trials = append(task.Trials, trial)
			}
		}
		if len(task.Trials) == len(candidates) {
			tasks = append(tasks, task)
		}
	}
	slices.SortFunc(tasks, func(a, b run.TaskScored) int {
		return cmp.Or(b.Date.Compare(a.Date), cmp.Compare(a.ID, b.ID))
	})
	return candidates, tasks
}

func (r *Report) addNotes(benchmarks []run.Run, fixes []run.TaskScored) {
	note := func(format string, args ...any) { r.Notes = append(r.Notes, fmt.Sprintf(format, args...)) }
	for _, b := range benchmarks {
		if b.Outcome != run.Done {
			note("The benchmark %s is %s, so only the tasks that all its candidates have finished count.", b.ID, b.Ending)
		}
		for _, task := range b.Scores.Tasks {
			if task.Excluded != "" {
				note("The task %s is left out, because %s", task.ID, text.FirstLine(task.Excluded, 200))
			}
		}
	}
	if len(benchmarks) > 1 {
		note("Only the tasks that every candidate has had count. The benchmarks may have had different caps and limits.")
	}
	for _, result := range r.Main() {
		atCap := result.count(func(t run.Trial) bool { return t.Ending == run.HaltBudget })
		if atCap > 0 {
			note("%s reached the cap of one trial in %s. It may do better with a higher --trial-budget.",
				result.Name, text.Count(atCap, "task"))
		}
	}
	if len(fixes) > 0 {
		note("If this history is public, a model may have seen these fixes in its training. " +
			"Trust most the tasks that are newer than the model.")
	}
	if r.Seeded != nil {
		note("A seeded fault is one wrong line with a failing test, which is easier than most real work.")
	}
}
