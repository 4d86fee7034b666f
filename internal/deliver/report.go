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

const (
	// reportMemo holds the number of the loop's issue, and clearMemo whether there is known to be none open.
	reportMemo = "report"
	clearMemo  = "report clear"
)

// reportIssue finds the loop's one issue. It has no number only if the forge has said that there is none.
func (d *Desk) reportIssue(ctx context.Context) (forge.Issue, error) {
	memo, err := d.Memo(ctx, reportMemo)
	if number, _ := strconv.Atoi(memo); number > 0 { // With no memo there is no number.
		// One that was moved to another repository comes back under another number.
		if issue, err := d.Forge.Issue(ctx, number); !forge.Missing(err) && (err != nil || issue.Number == number) {
			return issue, err
		}
	} else if err != nil {
		return forge.Issue{}, err
	}
	me, err := d.login(ctx)
	if err != nil {
		return forge.Issue{}, err
	}
	issues, err := d.Forge.Issues(ctx, forge.Filter{Author: me})
	slices.SortFunc(issues, func(a, b forge.Issue) int { return a.Number - b.Number })
	for _, issue := range issues {
		if mark, err := d.ownMark(ctx, issue.Author, issue.Body); err != nil || mark.Kind == MarkReport && mark.Loop == d.Owner.Loop {
			return issue, err
		}
	}
	return forge.Issue{}, err
}

// Report puts a report in the loop's issue, opens that if need be, and returns its address.
func (d *Desk) Report(ctx context.Context, report string) (string, error) {
	issue, err := d.reportIssue(ctx)
	if err == nil {
		err = d.SetMemo(ctx, clearMemo, "")
	}
	if err != nil {
		return "", err
	}
	issue.Open, issue.Body = true, post("", report, Mark{Kind: MarkReport, Loop: d.Owner.Loop})
	if issue.Number == 0 {
		issue.Title = heading("Pawl: " + d.Owner.Loop)
		issue, err = d.Forge.CreateIssue(ctx, issue)
	} else {
		err = d.Forge.EditIssue(ctx, issue)
	}
	if err != nil {
		return "", err
	}
	return issue.URL, d.SetMemo(ctx, reportMemo, strconv.Itoa(issue.Number))
}

// CloseReport closes the loop's issue, and returns its address if it was open.
func (d *Desk) CloseReport(ctx context.Context) (string, error) {
	if known, err := d.Memo(ctx, clearMemo); known != "" || err != nil {
		return "", err
	}
	issue, err := d.reportIssue(ctx)
	if err != nil {
		return "", err
	}
	closed := ""
	if issue.Open {
		_, last := readMark(issue.Body)
		lead := fmt.Sprintf("**The scan of %s found nothing.** The report before it:", time.Now().UTC().Format(time.DateOnly))
		issue.Open, issue.Body, closed = false, post(lead, strings.TrimSpace(last), Mark{Kind: MarkReport, Loop: d.Owner.Loop}), issue.URL
		if err := d.Forge.EditIssue(ctx, issue); err != nil {
			return "", err
		}
	}
	return closed, d.SetMemo(ctx, clearMemo, "yes")
}
