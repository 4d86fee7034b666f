package deliver

import (
	"context"

	"pawl/internal/forge"
)

// Fence has the desk ask held before each write, to the forge, the ledger or a local branch, and make none if that fails.
// A push follows a write to the ledger. All text that goes to the forge passes through redact.
func (d *Desk) Fence(held func(context.Context) error, redact func(string) string) {
	if d.held = held; d.Forge != nil {
		d.Forge = fenced{d.Forge, held, redact}
	}
}

// write makes a write to the ledger or to a local branch, if the desk may.
func (d *Desk) write(ctx context.Context, do func() error) error {
	if d.DryRun {
		return nil
	}
	if d.held != nil {
		if err := d.held(ctx); err != nil {
			return err
		}
	}
	return do()
}

type fenced struct {
	forge.Forge
	held   func(context.Context) error
	redact func(string) string
}

func (f fenced) redacted(issue forge.Issue) forge.Issue {
	issue.Title, issue.Body = f.redact(issue.Title), f.redact(issue.Body)
	return issue
}

func (f fenced) CreateIssue(ctx context.Context, issue forge.Issue) (forge.Issue, error) {
	if err := f.held(ctx); err != nil {
		return forge.Issue{}, err
	}
	return f.Forge.CreateIssue(ctx, f.redacted(issue))
}

func (f fenced) EditIssue(ctx context.Context, issue forge.Issue) error {
	if err := f.held(ctx); err != nil {
		return err
	}
	return f.Forge.EditIssue(ctx, f.redacted(issue))
}

func (f fenced) Comment(ctx context.Context, on forge.Thread, body string) error {
	if err := f.held(ctx); err != nil {
		return err
	}
	return f.Forge.Comment(ctx, on, f.redact(body))
}

func (f fenced) CreatePull(ctx context.Context, pull forge.Pull) (forge.Pull, error) {
	if err := f.held(ctx); err != nil {
		return forge.Pull{}, err
	}
	pull.Issue = f.redacted(pull.Issue)
	return f.Forge.CreatePull(ctx, pull)
}

func (f fenced) EditPull(ctx context.Context, pull forge.Pull) error {
	if err := f.held(ctx); err != nil {
		return err
	}
	pull.Issue = f.redacted(pull.Issue)
	return f.Forge.EditPull(ctx, pull)
}

func (f fenced) Merge(ctx context.Context, pull forge.Pull) error {
	if err := f.held(ctx); err != nil {
		return err
	}
	return f.Forge.Merge(ctx, pull)
}
