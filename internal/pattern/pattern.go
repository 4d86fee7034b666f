// Package pattern holds the kinds of loop. A pattern finds the work, at no
// cost, and words the task. It changes no stage of the pipeline.
package pattern

import (
	"context"

	"pawl/internal/workspace"
)

// Pattern is a kind of loop.
type Pattern interface {
	// Scan looks for work without a model. It has three answers: findings,
	// no work, or an error. An error is never taken for no work.
	Scan(ctx context.Context, site Site) (Findings, error)
	// Task words the agent's task, given the text of the findings.
	Task(findings string) string
}

// Site returns a sandboxed checkout of the base. A scan that needs none does not pay for one.
type Site func(context.Context) (*workspace.Workspace, error)

// Findings are what a scan found.
type Findings struct {
	// Work is false if there is nothing to do.
	Work bool
	// Text is for the agent. Clipped means that there was more than it holds.
	Text    string
	Clipped bool
	// Digest is the same for the same work. It is empty if there is no telling.
	Digest string
}
