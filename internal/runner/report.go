package runner

import (
	"cmp"
	"context"
	"strings"

	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	titleWidth    = 72
	maxCommitBody = 16 << 10
)

// report completes a report that is made by rule, and returns the message for the commit of some files.
func (e *execution) report(ctx context.Context, scanned run.Scanned, commit run.Commit, ended run.Ended) (string, error) {
	reporter, ok := e.pattern.(pattern.Reporter)
	if !ok {
		return e.commitMessage(scanned.Piece), nil
	}
	files, err := e.files(ctx, commit)
	if err != nil {
		return "", err
	}
	result := pattern.Result{Scanned: scanned, Files: files, LeftOut: e.history.leftOut, Lacking: e.Spec.NoModel}
	if worked, _ := recall[run.Worked](e.main.memory, e.main.memory.attempt); ended.Outcome == run.Done {
		result.Account = worked.Report
	} else {
		result.Lacking = ended.Detail
	}
	report, err := reporter.Report(result)
	if err != nil {
		return "", err
	}
	return text.Defuse(e.Secrets.Redact(report.Commit)), e.record(ctx, run.Reported{Text: report.Text, Findings: report.Keys})
}

// commitMessage has the task as its subject, and the report as its body. Only the user's own words are left able to mention or to close.
func (e *execution) commitMessage(piece run.Piece) string {
	task := strings.TrimSpace(cmp.Or(e.history.followUp, text.Defuse(piece.Title), e.Secrets.Redact(e.Spec.Prompt)))
	paragraphs := []string{subject(task)}
	if task != text.Line(task, titleWidth) && e.Spec.Kind == run.KindGoal {
		paragraphs = append(paragraphs, "Task: "+text.Clip(task, maxCommitBody))
	}
	if e.main.memory.person.Action == run.Fix {
		paragraphs = append(paragraphs, "A person finished this change. The agent's report is from before that:")
	}
	if e.state.CutShort != "" {
		paragraphs = append(paragraphs, run.CutShortNotice(e.state.CutShort))
	}
	if e.state.Report != "" {
		paragraphs = append(paragraphs, text.Defuse(text.Clip(e.state.Report, maxCommitBody)))
	}
	return strings.Join(paragraphs, "\n\n")
}

func subject(task string) string {
	return cmp.Or(strings.TrimRight(strings.TrimLeft(text.Line(task, titleWidth), "# "), "."), "Change by Pawl")
}

func slug(s string) string { return cmp.Or(text.Slug(s), "change") }
