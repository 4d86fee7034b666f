package run

import (
	"strings"
	"testing"
)

func TestOrderPlan(t *testing.T) {
	// Tasks are separated by commas. Each is written as its ID, followed by the IDs of its dependencies.
	for plan, want := range map[string]string{
		"c b,a,b a,d": "abcd",
		"a,a":         "two tasks",
		"a a":         "cycle: a is after a",
		"a b,b c,c b": "cycle: b is after c is after b",
		"a z":         `after "z", and there is no such task`,
		"a/b":         "not an id",
		"a#2":         "not an id",
	} {
		var items []PlanItem
		for task := range strings.SplitSeq(plan, ",") {
			ids := strings.Fields(task)
			items = append(items, PlanItem{ID: ids[0], Task: "Work.", After: ids[1:]})
		}
		ordered, err := OrderPlan(items)
		var got strings.Builder
		for _, item := range ordered {
			got.WriteString(item.ID)
		}
		if err == nil && got.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v, want %q", plan, got.String(), err, want)
		}
	}
}
