package epic

import (
	"slices"
	"testing"

	"pawl/internal/run"
)

func TestAFeatureIsStackedOnThoseBeforeIt(t *testing.T) {
	gate := func(command string) []run.Gate { return []run.Gate{{Name: command, Run: command}} }
	epic := run.Spec{
		Base:             run.Base{Commit: "base", Head: "base", Branch: "main"},
		Evals:            []run.Eval{{Question: "Is the whole epic done?"}},
		OpensPullRequest: true,
	}
	below := run.Stacked{Commit: "top", Top: run.ChildRun{Branch: "pawl/a", URL: "https://forge.test/1"}, Gates: gate("a")}
	spec := featureSpec(epic, run.Feature{Gates: slices.Concat(gate("b"), gate("test"))}, gate("test"), below)

	// Setup must not have the user's credentials on code that an agent wrote.
	want := run.Base{Commit: "top", Head: "top", Name: "pawl/a", Branch: "pawl/a", UserCommit: "base"}
	if spec.Base != want {
		t.Errorf("the base is %+v, want %+v", spec.Base, want)
	}
	if !slices.Equal(spec.Gates, slices.Concat(gate("test"), gate("a"), gate("b"))) || spec.Evals != nil {
		t.Errorf("the checks are %v and %v", spec.Gates, spec.Evals)
	}
}

func TestAnEpicWaitsIfAnyFeatureDoes(t *testing.T) {
	for want, endings := range map[run.Ending][]run.Ending{
		run.Success:      {run.Success, run.Success},
		run.FailChildren: {run.Success, run.HaltSteps, {}},
		run.WaitFeatures: {run.WaitQuestion, run.FailGate},
	} {
		var children []run.ChildRun
		for _, ending := range endings {
			children = append(children, run.ChildRun{Ending: ending})
		}
		if got := run.EndOf(describeUnfinished(children)).Ending; got != want {
			t.Errorf("after %v, the epic is %s, want %s", endings, got, want)
		}
	}
}
