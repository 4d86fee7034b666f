package runner

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"pawl/internal/git"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	titleWidth    = 72
	maxCommitBody = 16 << 10
)

// deliver hands over what the run has made, by its level and its ending. The
// report is in the ledger whatever that is; only a verified change becomes a branch.
func (e *execution) deliver(ctx context.Context, scanned run.Scanned, failure error) (run.Delivered, error) {
	store, base, files := e.Workspaces.Store, e.Spec.Base, e.head()
	if failure != nil || !e.Spec.Level.Writes() {
		files = base.Commit
	}
	message, err := e.report(ctx, scanned, files, failure)
	if err != nil || files == base.Commit {
		return run.Delivered{}, err
	}
	if changed, err := store.Changed(ctx, base.Commit, files); err != nil || len(changed) == 0 {
		return run.Delivered{}, err
	}
	// The commit has the time of its verification, so that delivering again makes the very same one.
	commit, err := store.Squash(ctx, base.Commit, files, text.Plain(message+"\n\nPawl-Run: "+string(e.state.ID)), e.memory.verifiedAt)
	if err != nil {
		return run.Delivered{}, err
	}
	branch := cmp.Or(e.state.Branch, fmt.Sprintf("%s%s-%s", git.BranchPrefix, slug(cmp.Or(e.Spec.Loop, e.state.Title)), e.state.ID))
	return run.Delivered{Branch: branch, Commit: commit}, e.Repo.Deliver(ctx, store, base, commit, branch)
}

// report completes a report that is made by rule, and returns the message for the commit of some files.
func (e *execution) report(ctx context.Context, scanned run.Scanned, commit run.Commit, failure error) (string, error) {
	reporter, ok := e.Pattern.(pattern.Reporter)
	if !ok {
		return e.commitMessage(), nil
	}
	files, err := e.files(ctx, commit)
	if err != nil {
		return "", err
	}
	result := pattern.Result{Scanned: scanned, Files: files, LeftOut: e.memory.leftOut, Lacking: e.Spec.NoModel}
	if worked, _ := recall[run.Worked](&e.memory, e.memory.attempt); failure == nil {
		result.Account = worked.Report
	} else {
		result.Lacking = failure.Error()
	}
	report, err := reporter.Report(result)
	if err != nil {
		return "", err
	}
	return e.Secrets.Redact(report.Commit), e.record(ctx, run.Reported{Text: report.Text})
}

// commitMessage has the task as its subject, and the report as its body.
func (e *execution) commitMessage() string {
	task := strings.TrimSpace(cmp.Or(e.memory.followUp, e.Secrets.Redact(e.Spec.Prompt)))
	title := text.Line(task, titleWidth)
	paragraphs := []string{cmp.Or(strings.TrimRight(strings.TrimLeft(title, "# "), "."), "Change by Pawl")}
	if task != title && e.Spec.Kind == run.KindGoal {
		paragraphs = append(paragraphs, "Task: "+text.Clip(task, maxCommitBody))
	}
	if e.memory.person.Action == run.Fix {
		paragraphs = append(paragraphs, "A person finished this change. The agent's report is from before that:")
	}
	if e.state.Report != "" {
		paragraphs = append(paragraphs, text.Clip(e.state.Report, maxCommitBody))
	}
	return strings.Join(paragraphs, "\n\n")
}

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// slug makes the first words of s into part of a branch's name.
func slug(s string) string {
	const longest = 40
	name := strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(s), "-"), "-")
	if len(name) > longest {
		name = name[:cmp.Or(max(0, strings.LastIndexByte(name[:longest], '-')), longest)]
	}
	return cmp.Or(name, "change")
}
