package deliver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/forge"
	"pawl/internal/run"
	"pawl/internal/text"
)

// maxListedAlerts is the most alerts that one comment describes.
const maxListedAlerts = 20

// announce comments on the alerts that are neither among some keys nor in an earlier comment. The comment's own marker
// records them, so no crash can come between announcing an alert and knowing that it was announced.
func (p *Publisher) announce(ctx context.Context, on forge.Thread, report Report, announced []string) error {
	isAnnounced := func(a run.Alert) bool { return a.IsAmong(announced) }
	alerts := slices.DeleteFunc(slices.Clone(report.Alerts), isAnnounced)
	if len(alerts) == 0 {
		return nil
	}
	comments, err := p.Forge.Comments(ctx, on)
	if err != nil {
		return err
	}
	for _, c := range comments {
		marker, err := p.Discussion.ownMarker(ctx, c.Author, c.Body)
		if err != nil {
			return err
		}
		if marker.Kind == MarkerAlert {
			announced = slices.Concat(announced, marker.Covers)
		}
	}
	if alerts = slices.DeleteFunc(alerts, isAnnounced); len(alerts) == 0 {
		return nil
	}
	marker := Marker{Kind: MarkerAlert, Loop: p.Records.Owner.Loop, Run: report.Run, Covers: alertKeys(alerts)}
	return p.Forge.Comment(ctx, on, formatPost(describeAlerts(alerts), marker))
}

func describeAlerts(alerts []run.Alert) string {
	lines := []string{"**A new vulnerability.** The report above says what to do.", ""}
	if len(alerts) > 1 {
		lines[0] = fmt.Sprintf("**%d new vulnerabilities.** The report above says what to do.", len(alerts))
	}
	for _, a := range alerts[:min(len(alerts), maxListedAlerts)] {
		lines = append(lines, "- "+text.Link(a.IDs[0], a.URL)+" in "+text.EscapeMarkdown(a.Text))
	}
	if more := len(alerts) - maxListedAlerts; more > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more", more))
	}
	return strings.Join(lines, "\n")
}

func alertKeys(alerts []run.Alert) (keys []string) {
	for _, a := range alerts {
		keys = append(keys, a.Key())
	}
	return keys
}
