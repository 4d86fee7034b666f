package run

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The limits of a plan.
const (
	// MaxPlanTasks is the maximum number of tasks in a plan that a supervisor submits.
	MaxPlanTasks = 100
	// MaxSplits is how many levels deep a task may be split into smaller tasks when it runs out of steps.
	MaxSplits = 2
	// TaskSteps is the default step limit for a task of a plan, for the plan's supervisor and for a subagent.
	TaskSteps = 20

	maxTaskBytes = 16 << 10
	maxTaskEvals = 5
)

// PlanItem is one task of a plan.
type PlanItem struct {
	ID   string `json:"id"`
	Task string `json:"task"`
	// Gate is a command that must pass, in addition to the user's gates.
	Gate string `json:"gate,omitempty"`
	// Evals lists questions for a judge, in addition to the user's evals.
	Evals []string `json:"evals,omitempty"`
	// After lists the IDs of the tasks that must be done first.
	After []string `json:"after,omitempty"`
}

// Planned records a valid plan, with its tasks in the order in which they will run.
type Planned struct {
	// Call identifies the tool call that submitted the plan, by its position in the task. It is empty for a plan that
	// the user wrote.
	Call  string     `json:"call,omitempty"`
	Tasks []PlanItem `json:"tasks"`
}

var planID = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*$`)

// OrderPlan checks a plan and sorts its tasks so that each comes after its dependencies. Otherwise the tasks keep
// their order.
func OrderPlan(items []PlanItem) ([]PlanItem, error) {
	if len(items) == 0 {
		return nil, errors.New("the plan is empty: give at least one task")
	}
	if len(items) > MaxPlanTasks {
		return nil, fmt.Errorf("the plan has too many tasks: %d, where the limit is %d. "+
			"Make each larger, or leave some to another goal", len(items), MaxPlanTasks)
	}
	byID := map[string]PlanItem{}
	for _, item := range items {
		if _, taken := byID[item.ID]; taken {
			return nil, fmt.Errorf("two tasks have the id %q", item.ID)
		}
		if err := item.Check(); err != nil {
			return nil, err
		}
		if len(fmt.Sprint(item)) > maxTaskBytes {
			return nil, fmt.Errorf("the task %s is over %d KiB", item.ID, maxTaskBytes>>10)
		}
		byID[item.ID] = item
	}
	var (
		ordered []PlanItem
		visit   func(id string, path []string) error
	)
	// visit adds a task after its dependencies. path lists the tasks that are waiting for it.
	visit = func(id string, path []string) error {
		item, known := byID[id]
		at := slices.Index(path, id)
		switch {
		case !known:
			return fmt.Errorf("the task %s is after %.64q, and there is no such task", path[len(path)-1], id)
		case at >= 0:
			return fmt.Errorf("the plan has a cycle: %s is after %s", strings.Join(path[at:], " is after "), id)
		case slices.ContainsFunc(ordered, func(done PlanItem) bool { return done.ID == id }):
			return nil
		}
		for _, before := range item.After {
			if err := visit(before, append(path, id)); err != nil {
				return err
			}
		}
		ordered = append(ordered, item)
		return nil
	}
	for _, item := range items {
		if err := visit(item.ID, nil); err != nil {
			return nil, err
		}
	}
	return ordered, nil
}

// Check checks the task's ID, text and evals.
func (item PlanItem) Check() error {
	blank := func(s string) bool { return strings.TrimSpace(s) == "" }
	switch {
	case len(item.ID) > 64 || !planID.MatchString(item.ID):
		return fmt.Errorf("%.80q is not an id: use up to 64 letters, digits, dots, dashes and underscores", item.ID)
	case blank(item.Task):
		return fmt.Errorf("the task %s says nothing", item.ID)
	case len(item.Evals) > maxTaskEvals, slices.ContainsFunc(item.Evals, blank):
		return fmt.Errorf("the task %s may have up to %d evals, each a question", item.ID, maxTaskEvals)
	default:
		return nil
	}
}
