package deliver

import (
	"context"

	"pawl/internal/forge"
)

// guardedForge checks before each write that this process still holds its run, and redacts the text of the write.
// It embeds only the reading half of the forge, so a new kind of write does not compile until it is guarded here.
type guardedForge struct {
	forge.Reader
	writer         forge.Writer
	checkOwnership func(context.Context) error
	redact         func(string) string
}

func (f guardedForge) redacted(issue forge.Issue) forge.Issue {
	issue.Title, issue.Body = f.redact(issue.Title), f.redact(issue.Body)
	return issue
}

func (f guardedForge) CreateIssue(ctx context.Context, issue forge.Issue) (forge.Issue, error) {
	if err := f.checkOwnership(ctx); err != nil {
		return forge.Issue{}, err
	}
	return f.writer.CreateIssue(ctx, f.redacted(issue))
}

func (f guardedForge) EditIssue(ctx context.Context, issue forge.Issue) error {
	if err := f.checkOwnership(ctx); err != nil {
		return err
	}
	return f.writer.EditIssue(ctx, f.redacted(issue))
}

func (f guardedForge) Comment(ctx context.Context, on forge.Thread, body string) error {
	if err := f.checkOwnership(ctx); err != nil {
		return err
	}
	return f.writer.Comment(ctx, on, f.redact(body))
}

func (f guardedForge) Reply(ctx context.Context, number int, to forge.Comment, body string) error {
	if err := f.checkOwnership(ctx); err != nil {
		return err
	}
	return f.writer.Reply(ctx, number, to, f.redact(body))
}

func (f guardedForge) Rerun(ctx context.Context, job forge.Job) error {
	if err := f.checkOwnership(ctx); err != nil {
		return err
	}
	return f.writer.Rerun(ctx, job)
}

func (f guardedForge) CreateFork(ctx context.Context) error {
	if err := f.checkOwnership(ctx); err != nil {
		return err
	}
	return f.writer.CreateFork(ctx)
}

func (f guardedForge) CreatePull(ctx context.Context, pull forge.Pull) (forge.Pull, error) {
	if err := f.checkOwnership(ctx); err != nil {
		return forge.Pull{}, err
	}
	pull.Issue = f.redacted(pull.Issue)
	return f.writer.CreatePull(ctx, pull)
}

func (f guardedForge) EditPull(ctx context.Context, pull forge.Pull) error {
	if err := f.checkOwnership(ctx); err != nil {
		return err
	}
	pull.Issue = f.redacted(pull.Issue)
	return f.writer.EditPull(ctx, pull)
}

func (f guardedForge) Retarget(ctx context.Context, number int, target string) error {
	if err := f.checkOwnership(ctx); err != nil {
		return err
	}
	return f.writer.Retarget(ctx, number, target)
}

func (f guardedForge) RequestReview(ctx context.Context, number int, reviewer string) error {
	if err := f.checkOwnership(ctx); err != nil {
		return err
	}
	return f.writer.RequestReview(ctx, number, reviewer)
}

func (f guardedForge) Assign(ctx context.Context, number int, login string) error {
	if err := f.checkOwnership(ctx); err != nil {
		return err
	}
	return f.writer.Assign(ctx, number, login)
}

func (f guardedForge) AddLabel(ctx context.Context, number int, label string) error {
	if err := f.checkOwnership(ctx); err != nil {
		return err
	}
	return f.writer.AddLabel(ctx, number, label)
}

func (f guardedForge) Merge(ctx context.Context, pull forge.Pull) error {
	if err := f.checkOwnership(ctx); err != nil {
		return err
	}
	return f.writer.Merge(ctx, pull)
}
