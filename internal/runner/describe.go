package runner

import (
	"cmp"
	"context"
	"slices"

	"pawl/internal/deliver"
	"pawl/internal/run"
	"pawl/internal/tend"
	"pawl/internal/text"
	"pawl/internal/verify"
)

// describe returns the body of a pull request. It describes the whole branch, even after a follow-up.
func (d delivery) describe(ctx context.Context, change deliver.Change, task string) (_ string, err error) {
	if d.scanned.WorkItem.IsFollowUp && !d.rewritesBody() {
		return "", nil
	}
	rec, store := d.p.journal, d.p.checkouts.Store()
	spec := rec.Spec()
	body := deliver.Description{
		Run:         d.summaryWithAllReports(),
		Task:        task,
		Draft:       change.Draft,
		TaskReports: map[string]string{},
	}
	body.Run.Report = cmp.Or(d.changeReport, body.Run.Report)
	for name, state := range rec.State().Tasks() {
		body.TaskReports[name] = state.Closed.Report
	}
	byRequest := d.reports()
	body.LastReport = deliver.JoinReports(byRequest[len(byRequest)-1], func(report string) string { return report })
	start := cmp.Or(rec.State().Stack.Top.Commit, spec.Base.Fork, body.Run.Base)
	if body.Files, err = store.Compare(start, change.Commit).Files(ctx); err != nil {
		return "", err
	}
	if start != spec.Base.Commit {
		verifier := verify.Verifier{Store: store, Base: start, Gates: spec.Gates, Tests: spec.Tests}
		body.Run.ChangedTests, err = verifier.ChangedTests(ctx, change.Commit)
	}
	return body.String(), err
}

// reports returns the agent's reports about each request, as they are published with the change.
func (d delivery) reports() (byRequest [][]run.WorkReport) {
	for _, reports := range d.p.journal.State().Main().Reports() {
		reports = slices.Clone(reports)
		for i := range reports {
			reports[i].Text = tend.WithoutReplies(d.scanned, reports[i].Text)
		}
		byRequest = append(byRequest, reports)
	}
	return byRequest
}

// summaryWithAllReports returns the run's summary, with all of the agent's reports in place of only the last.
func (d delivery) summaryWithAllReports() run.Run {
	summary := d.p.journal.Summary()
	summary.Report = tend.WithoutReplies(d.scanned, summary.Report)
	reports := slices.Concat(d.reports()...)
	if len(reports) > 1 && !summary.PawlWroteReport {
		summary.Report = deliver.JoinReports(reports, func(report string) string {
			return text.TruncateMarkdown(report, deliver.MaxPullReport/len(reports))
		})
	}
	return summary
}

// rewritesBody reports whether a follow-up's report describes the whole pull request. The report of a merge does not,
// and a pattern's own report has facts that an agent could drop.
func (d delivery) rewritesBody() bool {
	return tend.HasFeedback(d.scanned) && !writesOwnReport(d.p.followUpPattern().Owner)
}
