package deliver

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pawl/internal/forge"
	"pawl/internal/forge/forgetest"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// repost returns the body of an issue after a report has been put in it.
func repost(body, report string) string {
	parsed := parseIssueBody(body)
	parsed.marker.Kind = MarkerReport
	return parsed.withReport(Report{Text: report, Footer: "Pawl run.", Folds: true}).String()
}

func TestWhatPeopleWriteInTheIssueStays(t *testing.T) {
	body := repost("", "# Old\n\n1. the first item\n   its command\n2. the second item\n\n### More\n\n```\nold code\n```")
	body = strings.NewReplacer(
		"# Old", "Read this, @dev.\n\n# Old",
		"its command\n", "its command\n   Blocked by:\n\n   <b>this</b>\n",
		"the second item", "~~the second item~~",
		"\n", "\r\n",
	).Replace(body) + "\n\nAt the end."
	const want = "Read this, @dev.\n\n# New\n\n---\nPawl run.\n\nMARKER\n\nAt the end.\n\n" +
		"> 1. the first item\n\nBlocked by:\n\n   <b>this</b>\n2. ~~the second item~~"
	for week := range 3 {
		body = repost(body, "# New")
		marker, _ := readMarker(body)
		if got := strings.Replace(body, marker.String(), "MARKER", 1); got != want {
			t.Fatalf("after %d reports, the body is:\n%s", week+1, got)
		}
	}
	if got := repost("All mine now.", "# New"); !strings.HasSuffix(got, "-->\n\nAll mine now.") {
		t.Errorf("without its marker, the body became:\n%s", got)
	}
}

func TestAFoldedReportHasNoOtherHTMLAndFits(t *testing.T) {
	got := repost("", "Top <img src=x>\n\n### A & <b> (1)\n\n- a\n\n### B\n\n"+strings.Repeat("- b\n", 30_000))
	const want = "Top <\u200bimg src=x>\n\n<details><summary>A &amp; &lt;\u200bb&gt; (1)</summary>" +
		"\n\n- a\n\n</details>\n\n"
	if !strings.HasPrefix(got, want) || !strings.Contains(got, "cut off.*\n\n</details>\n\n---\nPawl run.") {
		t.Errorf("the body is:\n%.300s", got)
	}
	if size := utf8.RuneCountInString(got); size > maxIssueBody {
		t.Errorf("the body has %d characters", size)
	}
}

func TestAnAlertIsAnnouncedOnce(t *testing.T) {
	ctx, adapter := t.Context(), forgetest.GitHub(t).Adapter(t)
	alert := func(ids ...string) run.Alert { return run.Alert{Package: "a", IDs: ids, Text: "a", URL: "https://a"} }
	// This is the issue of a release that recorded no alerts.
	body := "OLD-1\n\n" + Marker{Kind: MarkerReport, Loop: "deps"}.String()
	issue, err := adapter.CreateIssue(ctx, forge.Issue{Title: "Pawl: deps", Body: body})
	testenv.Must(t, err)

	for _, week := range []struct {
		alerts   []run.Alert
		comments int
	}{
		{[]run.Alert{alert("OLD-1")}, 0},
		{[]run.Alert{alert("OLD-1"), alert("NEW-2")}, 1},
		{nil, 1},
		{[]run.Alert{alert("OLD-1"), alert("ALIAS-2", "NEW-2")}, 1},
		{[]run.Alert{alert("NEW-2"), alert("NEW-3")}, 2},
	} {
		// Each report has a new ledger, so only the forge can remember.
		p := New(Config{Forge: adapter, Ledger: testenv.Ledger(t, time.Now), Owner: ledger.RepoLoop{Loop: "deps"}})
		_, err := p.Report(ctx, Report{Text: "The report.", Alerts: week.alerts})
		testenv.Must(t, err)
		comments, err := adapter.Comments(ctx, forge.Thread{Number: issue.Number})
		if err != nil || len(comments) != week.comments {
			t.Fatalf("with %v, got %v and the comments %v", week.alerts, err, comments)
		}
	}
}
