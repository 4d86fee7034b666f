package job

import (
	"errors"
	"slices"

	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/tool"
	"pawl/internal/verify"
)

// Code is the tools and gates that a Go program adds to a run.
// They cannot be stored, so a program that resumes the run must provide them again.
type Code struct {
	Tools []tool.Tool
	Gates map[string]verify.Func
}

func (c Code) toolNames() []string {
	var names []string
	for _, t := range c.Tools {
		names = append(names, t.Name)
	}
	return names
}

// attachTo gives the code to a job. The code must have exactly the Go tools in the job's spec, and all its Go gates.
func (c Code) attachTo(j *runner.Job) error {
	gates := j.Spec.Gates
	for _, subagent := range j.Spec.Subagents {
		gates = slices.Concat(gates, subagent.Gates)
	}
	isMissing := func(gate run.Gate) bool { return gate.Run == "" && c.Gates[gate.Name] == nil }
	if !slices.Equal(j.Spec.GoTools, c.toolNames()) || slices.ContainsFunc(gates, isMissing) {
		return errors.New("the run has tools or gates that are written in Go, " +
			"so only a program that provides the same ones can resume it")
	}
	j.GoTools = c.Tools
	j.GoGates = c.Gates
	return nil
}
