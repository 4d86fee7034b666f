package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/run"
	"pawl/internal/text"
)

// tries works on one task of a plan, and again if it is to be split or a person has asked for that. It returns the last try.
func (t *task) tries(ctx context.Context, item run.PlanItem) (*task, error) {
	var last *task
	for n := 1; ; n++ {
		try := t.try(item.ID, n)
		if !try.isOpened() {
			opened, again, err := t.nextTry(ctx, item, last)
			if err == nil && again {
				err = try.open(ctx, opened)
			}
			if err != nil || !again {
				return cmp.Or(last, try), err
			}
		}
		try.assign(item)
		if err := try.finish(ctx); err != nil || try.memory.closed.Outcome == run.Done {
			return try, err
		}
		last = try
	}
}

func (t *task) try(id string, n int) *task {
	if n > 1 {
		id = fmt.Sprint(id, "#", n)
	}
	return t.subtask(id)
}

func (t *task) lastTry(id string) *task {
	n := 1
	for t.try(id, n+1).isOpened() {
		n++
	}
	return t.try(id, n)
}

// nextTry says how a task of a plan begins, or whether and how it begins again.
func (t *task) nextTry(ctx context.Context, item run.PlanItem, last *task) (opened run.Opened, again bool, err error) {
	opened = run.Opened{Text: item.Task, Base: t.tip(), Note: t.doneSoFar(item)}
	if last == nil {
		opened.Note += t.personsWords()
		return opened, true, nil
	}
	m, store := last.memory, t.Workspaces.Store
	opened.Note += fmt.Sprintf("\n\nAn earlier try at it ended as %s: %s\n%s\nIts last words:\n%s", m.closed.Ending, m.closed.Detail, failures(m.verified), text.Fence(text.Clip(m.closed.Report, 2000)))
	opened.Splits = m.closed.Ending == run.HaltSteps && m.attempt == 1 && !m.opened.Splits && !t.Spec.Agent.Unmetered && strings.Count(last.name, "/") <= run.MaxSplits
	switch action := m.person.Action; {
	case opened.Splits:
		log, err := store.Log(ctx, m.opened.Base, m.heads[0])
		opened.Note += "\nSo it is too large for one task. This is what that try changed, which is discarded:\n" + text.Fence(text.Clip(log, 2000)) + t.personsWords()
		return opened, true, err
	case action != run.Steer && action != run.Retry:
		return opened, false, nil
	}
	if opened.Allowed = m.opened.Allowed; m.person.Action == run.Retry && m.closed.Ending == run.WaitTestsChanged {
		opened.Allowed = append(slices.Clip(opened.Allowed), run.Allowed{Commit: m.heads[0], Tests: m.verified.ChangedTests})
	}
	if t.writes() {
		opened.Start, err = store.Merge(ctx, opened.Base, m.heads[0])
	}
	if opened.Start != "" {
		opened.Note += "\nIts changes are in the files."
	}
	if opened.Allowed != nil {
		opened.Note += "\nA person has allowed its edits to the tests."
	}
	opened.Note += t.personsWords()
	return opened, true, err
}

// doneSoFar is what a task is told of those that it depends on.
func (t *task) doneSoFar(item run.PlanItem) (note string) {
	for _, id := range item.After {
		report := t.lastTry(id).memory.closed.Report
		note += fmt.Sprintf("\n\nThe task %s is done, and its worker says:\n%s", id, text.Fence(text.Clip(report, max(200, 4000/len(item.After)))))
	}
	return note
}
