package advice

import (
	"slices"
	"strings"
)

// ForFleet returns a step as it is typed in a fleet, where pawl refuses to run and the user may have no clone.
func (s Step) ForFleet(repo string) Step {
	rest, ok := strings.CutPrefix(s.Command, "pawl ")
	if !ok {
		return s
	}
	isAboutLoop := func(prefix string) bool { return strings.HasPrefix(rest, prefix) }
	if slices.ContainsFunc([]string{"run ", "unpause ", "dismiss --loop "}, isAboutLoop) {
		rest = "--repo " + quote(repo) + " " + rest
	}
	s.Command = "pawl-fleet " + rest
	return s
}

// NextInFleet is [Next] for a fleet. If onWorker is true, the run's branch is in a clone that the user does not have.
func NextInFleet(s Situation, onWorker bool) []Step {
	steps := Next(s)
	if usesGit := func(s Step) bool { return strings.HasPrefix(s.Command, "git ") }; onWorker {
		if i := slices.IndexFunc(steps, usesGit); i >= 0 && s.Branch != "" {
			steps[i] = Step{s.onRun("show") + " --diff", "see the change, whose branch only a worker has"}
		}
		steps = slices.DeleteFunc(steps, usesGit)
	}
	for i, step := range steps {
		steps[i] = step.ForFleet(s.Repo)
	}
	return steps
}
