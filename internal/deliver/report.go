package deliver

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"pawl/internal/forge"
)

// The names of stored memos.
const (
	// reportMemo holds the number of the loop's report issue.
	reportMemo = "report"
	// reportClosedMemo is set while the loop is known to have no open report issue.
	reportClosedMemo = "report clear"
)

// Report puts a report in the loop's issue, which it opens or reopens if necessary, and returns the issue's URL.
func (p *Publisher) Report(ctx context.Context, report string) (string, error) {
	issue, err := p.reportIssue(ctx)
	if err != nil {
		return "", err
	}
	if err := p.Records.SetMemo(ctx, reportClosedMemo, ""); err != nil {
		return "", err
	}
	issue.Open, issue.Body = true, formatPost("", report, p.reportMarker())
	if issue.Number == 0 {
		issue.Title = formatTitle("Pawl: " + p.Records.Owner.Loop)
		issue, err = p.Forge.CreateIssue(ctx, issue)
	} else {
		err = p.Forge.EditIssue(ctx, issue)
	}
	if err != nil {
		return "", err
	}
	return issue.URL, p.Records.SetMemo(ctx, reportMemo, strconv.Itoa(issue.Number))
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
		_, last := readMarker(issue.Body)
		lead := fmt.Sprintf("**The scan on %s found nothing.** The previous report:", time.Now().UTC().Format(time.DateOnly))
		issue.Open, issue.Body = false, formatPost(lead, strings.TrimSpace(last), p.reportMarker())
		if err := p.Forge.EditIssue(ctx, issue); err != nil {
			return "", err
		}
		url = issue.URL
	}
	return url, p.Records.SetMemo(ctx, reportClosedMemo, "yes")
}

func (p *Publisher) reportMarker() Marker {
	return Marker{Kind: MarkerReport, Loop: p.Records.Owner.Loop}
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
