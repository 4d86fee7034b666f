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
	MaxPlanTasks = 100
	// MaxSplits is how often a task, and then one of its parts, may be split for running out of steps.
	MaxSplits = 2
	// TaskSteps is what a task of a plan, its supervisor and a subagent have by default.
	TaskSteps = 20

	maxTaskBytes, maxTaskEvals = 16 << 10, 5
)

// PlanItem is one task of a plan.
type PlanItem struct {
	ID   string `json:"id"`
	Task string `json:"task"`
	// Gate and Evals add to the user's checks.
	Gate  string   `json:"gate,omitempty"`
	Evals []string `json:"evals,omitempty"`
	// After names the tasks that must be done first.
	After []string `json:"after,omitempty"`
}

// Planned is a plan that is valid, in the order in which it will run.
type Planned struct {
	// Call is the place of the call that submitted it. It is empty for a plan that the user wrote.
	Call  string     `json:"call,omitempty"`
	Tasks []PlanItem `json:"tasks"`
}

var planID = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]*$`)

// OrderPlan returns a plan's tasks with each after those that it depends on, and otherwise as they were listed. Its error says why a plan cannot run.
func OrderPlan(items []PlanItem) ([]PlanItem, error) {
	if len(items) == 0 {
		return nil, errors.New("the plan is empty: give at least one task")
	} else if len(items) > MaxPlanTasks {
		return nil, fmt.Errorf("the plan has too many tasks: %d, where the limit is %d. Make each larger, or leave some to another goal", len(items), MaxPlanTasks)
	}
	byID := map[string]PlanItem{}
	for _, item := range items {
		if _, taken := byID[item.ID]; taken {
			return nil, fmt.Errorf("two tasks have the id %q", item.ID)
		} else if err := item.check(); err != nil {
			return nil, err
		}
		byID[item.ID] = item
	}
	var (
		ordered []PlanItem
		visit   func(id string, path []string) error
	)
	visit = func(id string, path []string) error {
		item, known := byID[id]
		switch at := slices.Index(path, id); {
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

func (item PlanItem) check() error {
	blank := func(s string) bool { return strings.TrimSpace(s) == "" }
	switch {
	case len(item.ID) > 64 || !planID.MatchString(item.ID):
		return fmt.Errorf("%.80q is not an id: use up to 64 letters, digits, dots, dashes and underscores", item.ID)
	case blank(item.Task):
		return fmt.Errorf("the task %s says nothing", item.ID)
	case len(fmt.Sprint(item)) > maxTaskBytes:
		return fmt.Errorf("the task %s is over %d KiB", item.ID, maxTaskBytes>>10)
	case len(item.Evals) > maxTaskEvals, slices.ContainsFunc(item.Evals, blank):
		return fmt.Errorf("the task %s may have up to %d evals, each a question", item.ID, maxTaskEvals)
	default:
		return nil
	}
}

// QuestionKind says what a run that waits on a question is asking about. It is empty for the agent's own question.
type QuestionKind string

// QuestionTasks is the kind for a plan that has gone as far as it can without the user.
const QuestionTasks QuestionKind = "tasks"
