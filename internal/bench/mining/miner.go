// Package mining finds the tasks of a benchmark: in a repository's history, in seeded faults, and in a file of
// instances. It calls no model.
//
// Each result is stored as soon as it is known, so mining that is stopped goes on where it was.
package mining

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"pawl/internal/bench"
	"pawl/internal/bench/hidden"
	"pawl/internal/crash"
	"pawl/internal/secret"
	"pawl/internal/text"
)

// Miner adds tasks to a catalog. Call [Miner.Load] first.
type Miner struct {
	Lab     *hidden.Lab
	Catalog bench.Catalog
	// Issues is nil if the repository has no forge.
	Issues  IssueReader
	Secrets secret.Known
	// Progress is called with each step.
	Progress func(doing string)

	// tasks and rejected hold the catalog's content by ID.
	tasks    map[string]bench.Task
	rejected map[string]bench.Reason
	found    Found
}

// Found is the result of mining. Its JSON names are public and must not change.
type Found struct {
	Tasks []bench.Task `json:"tasks"`
	// Rejected counts the changes that are not tasks.
	Rejected map[bench.Reason]int `json:"rejected"`
	// RejectedFaults counts the seeded faults that are not tasks.
	RejectedFaults map[bench.Reason]int `json:"rejected_faults,omitempty"`
	// Added counts the tasks that were not known before.
	Added int      `json:"added"`
	Notes []string `json:"notes,omitempty"`
}

// Load reads the catalog. If again is true, it forgets all but the imported tasks, so that they are examined again.
func (m *Miner) Load(ctx context.Context, again bool) error {
	m.tasks, m.rejected = map[string]bench.Task{}, map[string]bench.Reason{}
	m.found = Found{Tasks: []bench.Task{}, Rejected: map[bench.Reason]int{}, RejectedFaults: map[bench.Reason]int{}}
	m.Lab.OnSetup = func(command string) { m.progress("running setup: %s", text.FirstLine(command, 100)) }
	tasks, tasksErr := m.Catalog.Tasks(ctx)
	rejections, err := m.Catalog.Rejections(ctx)
	err = errors.Join(tasksErr, err)
	for _, t := range tasks {
		if again && t.Origin != bench.Imported {
			err = errors.Join(err, m.Catalog.Forget(ctx, t.ID))
		} else {
			m.tasks[t.ID] = t
		}
	}
	for _, r := range rejections {
		if again {
			err = errors.Join(err, m.Catalog.Forget(ctx, r.ID))
		} else {
			m.rejected[r.ID] = r.Reason
		}
	}
	return err
}

// Found returns the tasks and the rejections that the miner has come across, whether or not they were known before.
func (m *Miner) Found() Found { return m.found }

// outcome is what has become of one change.
type outcome struct {
	// reason is empty for a task.
	reason bench.Reason
	// detail is set only if the change has just been rejected.
	detail string
}

// consider adds one change to the result. It calls examine unless the catalog already knows the change.
func (m *Miner) consider(
	ctx context.Context, id string, counts map[bench.Reason]int, examine func() (bench.Task, error),
) (outcome, error) {
	if t, ok := m.tasks[id]; ok {
		m.found.Tasks = append(m.found.Tasks, t)
		return outcome{}, nil
	}
	if reason, ok := m.rejected[id]; ok {
		counts[reason]++
		return outcome{reason: reason}, nil
	}
	t, err := examine()
	if cause := context.Cause(ctx); cause != nil {
		return outcome{}, cause // Whatever was cut short says nothing about the change.
	}
	if rejection, ok := errors.AsType[*bench.RejectedError](err); ok {
		counts[rejection.Reason]++
		m.rejected[id] = rejection.Reason
		o := outcome{reason: rejection.Reason, detail: m.Secrets.Redact(rejection.Detail)}
		if !slices.Contains([]bench.Reason{bench.NoSource, bench.NoTests, bench.OtherRepository}, o.reason) {
			m.progress("%s is no task (%s): %s", id, o.reason, text.FirstLine(o.detail, 200))
		}
		if o.reason == bench.OtherRepository {
			return o, nil // The commit may be fetched later.
		}
		return o, m.Catalog.AddRejection(ctx, bench.Rejection{ID: id, Reason: o.reason})
	} else if err != nil {
		return outcome{}, fmt.Errorf("examining %s: %w", id, err)
	}
	m.tasks[id] = t
	m.found.Tasks, m.found.Added = append(m.found.Tasks, t), m.found.Added+1
	m.progress("%s is task %d, with %s to turn green", id, len(m.found.Tasks), text.Count(len(t.FailToPass), "test"))
	defer crash.Point("task mined")
	return outcome{}, m.Catalog.Add(ctx, t)
}

func (m *Miner) progress(format string, args ...any) {
	m.Progress(m.Secrets.Redact(fmt.Sprintf(format, args...)))
}

func (m *Miner) note(format string, args ...any) {
	m.found.Notes = append(m.found.Notes, m.Secrets.Redact(fmt.Sprintf(format, args...)))
}
