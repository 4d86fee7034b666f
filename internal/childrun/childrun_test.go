package childrun

import (
	"testing"

	"pawl/internal/run"
)

func TestConclude(t *testing.T) {
	var notBegun run.Ending
	violation := run.Ending{Outcome: run.Violation, Reason: "protected"}
	for name, c := range map[string]struct {
		children []run.Ending
		want     run.Ending
	}{
		"one is done":           {[]run.Ending{run.SkipNoWork, run.Success, notBegun}, run.Success},
		"one waits":             {[]run.Ending{run.WaitQuestion}, run.Success},
		"one fails":             {[]run.Ending{run.Success, run.FailGate}, run.FailChildren},
		"a violation stays one": {[]run.Ending{run.FailGate, violation, run.Success}, violation},
		"the base is red":       {[]run.Ending{run.SkipBaseRed, notBegun}, run.SkipBaseRed},
		"none may begin":        {[]run.Ending{notBegun, notBegun}, run.SkipParked},
	} {
		var children []run.ChildRun
		for _, ending := range c.children {
			children = append(children, run.ChildRun{ID: "child", Ending: ending})
		}
		if got := run.EndOf(Conclude(children)).Ending; got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
