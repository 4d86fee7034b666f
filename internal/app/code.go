package app

import (
	"errors"
	"slices"

	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/tool"
	"pawl/internal/verify"
)

// Code is what a program adds to a run in Go. It is not stored, so whoever goes on with the run must give it again.
type Code struct {
	Tools []tool.Tool
	Gates map[string]verify.Func
}

func (c Code) toolNames() (names []string) {
	for _, t := range c.Tools {
		names = append(names, t.Name)
	}
	return names
}

// give hands the code to a job. It must have the tools and the gates that the job's spec names.
func (c Code) give(job *runner.Job) error {
	job.GoTools, job.GoGates = c.Tools, c.Gates
	gates := job.Spec.Gates
	for _, agent := range job.Spec.Subagents {
		gates = slices.Concat(gates, agent.Gates)
	}
	if !slices.Equal(job.Spec.GoTools, c.toolNames()) || slices.ContainsFunc(gates, func(g run.Gate) bool { return g.Run == "" && c.Gates[g.Name] == nil }) {
		return errors.New("the run has tools or gates that are written in Go, so only a program that gives the same ones can go on with it")
	}
	return nil
}
