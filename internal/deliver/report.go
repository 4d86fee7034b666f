package deliver

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"pawl/internal/forge"
	"pawl/internal/run"
)

// The names of stored memos.
const (
	// reportMemo holds the number of the loop's report issue.
	reportMemo = "report"
	// reportClosedMemo is set while the loop is known to have no open report issue.
	reportClosedMemo = "report clear"
)

// Report is what a run puts in its loop's issue.
type Report struct {
	Run  run.ID
	Text string
	// Footer follows the text, even if that is cut short.
	Footer string
	// Folds means that each section under a third-level heading is folded away. It is only for a report that Pawl
	// wrote, because a model could use it to hide text.
	Folds  bool
	Alerts []run.Alert
}

// Report puts a report in the loop's issue, which it opens or reopens if necessary, and returns the issue's URL.
// An edit notifies nobody, so it also announces the report's new alerts in a comment.
func (p *Publisher) Report(ctx context.Context, report Report) (string, error) {
	issue, err := p.reportIssue(ctx)
	if err != nil {
		return "", err
	}
	if err := p.Records.SetMemo(ctx, reportClosedMemo, ""); err != nil {
		return "", err
	}
	body := parseIssueBody(issue.Body)
	if body.marker.Lines == "" {
		// A new issue announces its own alerts, and an issue without digests has shown those that it names.
		body.marker.Covers = alertKeys(slices.DeleteFunc(slices.Clone(report.Alerts), func(a run.Alert) bool {
			isNamed := func(id string) bool { return strings.Contains(issue.Body, id) }
			return issue.Number != 0 && !slices.ContainsFunc(a.IDs, isNamed)
		}))
	}
	body.marker.Kind, body.marker.Loop = MarkerReport, p.Records.Owner.Loop
	report.Text, report.Footer = p.config.Redact(report.Text), p.config.Redact(report.Footer)
	issue.Open, issue.Body = true, body.withReport(report).String()
	isNew := issue.Number == 0
	if isNew {
		issue.Title = formatTitle("Pawl: " + p.Records.Owner.Loop)
		issue, err = p.Forge.CreateIssue(ctx, issue)
	} else {
		err = p.Forge.EditIssue(ctx, issue)
	}
	if err != nil {
		return "", err
	}
	if err := p.Records.SetMemo(ctx, reportMemo, strconv.Itoa(issue.Number)); err != nil || isNew {
		return issue.URL, err
	}
	return issue.URL, p.announce(ctx, forge.Thread{Number: issue.Number}, report, body.marker.Covers)
}

// ReopenReport reopens the loop's issue if someone has closed it, and says why in a comment.
// It returns the issue's URL if it was closed.
func (p *Publisher) ReopenReport(ctx context.Context, id run.ID, why string) (url string, err error) {
	issue, err := p.reportIssue(ctx)
	if err != nil || issue.Number == 0 || issue.Open {
		return "", err
	}
	issue.Open = true
	if err := p.Forge.EditIssue(ctx, issue); err != nil {
		return "", err
	}
	return issue.URL, p.Discussion.Post(ctx, forge.Thread{Number: issue.Number}, Marker{Kind: MarkerAlert, Run: id}, why)
}

// CloseReport closes the loop's issue, and returns its URL if it was open.
func (p *Publisher) CloseReport(ctx context.Context) (url string, err error) {
	if closed, err := p.Records.Memo(ctx, reportClosedMemo); closed != "" || err != nil {
		return "", err
	}
	issue, err := p.reportIssue(ctx)
	if err != nil {
		return "", err
	}
	if issue.Open {
		body := parseIssueBody(issue.Body)
		lead := fmt.Sprintf("**The scan on %s found nothing.** The previous report:", time.Now().UTC().Format(time.DateOnly))
		body.marker.Kind, body.marker.Loop = MarkerReport, p.Records.Owner.Loop
		body.ours = lead + "\n\n" + body.ours
		issue.Open, issue.Body = false, body.String()
		if err := p.Forge.EditIssue(ctx, issue); err != nil {
			return "", err
		}
		url = issue.URL
	}
	return url, p.Records.SetMemo(ctx, reportClosedMemo, "yes")
}

// reportIssue finds the loop's issue. The result has no number only if the forge has confirmed that there is none.
func (p *Publisher) reportIssue(ctx context.Context) (forge.Issue, error) {
	memo, err := p.Records.Memo(ctx, reportMemo)
	if err != nil {
		return forge.Issue{}, err
	}
	if number, _ := strconv.Atoi(memo); number > 0 { // The memo is empty before the first report.
		issue, err := p.Forge.Issue(ctx, number)
		// An issue that was transferred to another repository is returned with its new number.
		if gone := forge.IsNotFound(err) || err == nil && issue.Number != number; !gone {
			return issue, err
		}
	}
	login, err := p.Discussion.ownLogin(ctx)
	if err != nil {
		return forge.Issue{}, err
	}
	issues, err := p.Forge.Issues(ctx, forge.Filter{Author: login})
	if err != nil {
		return forge.Issue{}, err
	}
	slices.SortFunc(issues, func(a, b forge.Issue) int { return a.Number - b.Number })
	for _, issue := range issues {
		marker, err := p.Discussion.ownMarker(ctx, issue.Author, issue.Body)
		if err != nil || marker.Kind == MarkerReport && marker.Loop == p.Records.Owner.Loop {
			return issue, err
		}
	}
	return forge.Issue{}, nil
}
