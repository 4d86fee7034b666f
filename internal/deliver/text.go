package deliver

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"pawl/internal/run"
	"pawl/internal/text"
)

// MaxPullReport is the most characters of a report that go into the description of a pull request.
const MaxPullReport = 40_000

// maxPost is in characters. It leaves room for a marker under GitHub's limit, which is the lowest of the forges.
const maxPost = 60_000

// maxListedFiles is the most files that one list in a post names.
const maxListedFiles = 40

// Verification describes what Pawl's own checks showed about a change, and what the run cost.
func Verification(r run.Run) string {
	lines := []string{"## Gates", ""}
	if len(r.Gates) > 0 {
		lines = append(lines, markdown.gateList(r.Gates))
	}
	if r.Proof != nil && !r.Proof.IsAboutSource() {
		lines = append(lines, "- "+r.Proof.Headline())
	}
	if len(r.Evals) > 0 {
		lines = append(lines, markdown.verdictList(r.Evals))
	}
	if run.Overruled(r.Evals) != nil {
		lines = append(lines, "", "**"+overruledNotice+"**")
	}
	if r.CutShort != "" {
		lines = append(lines, "", "**"+run.CutShortNotice(r.CutShort)+"**")
	}
	if kept := r.KeptAttempt(); kept != nil {
		lines = append(lines, "", fmt.Sprintf("This is attempt %d of %d, by %s. It was kept because %s.",
			kept.Number, len(r.Attempts), text.CodeSpan(kept.WorkerName()), kept.Why))
	}
	changedTests := cmp.Or(codeList(r.ChangedTests), "none")
	return strings.Join(lines, "\n") + "\n\nChanged tests: " + changedTests + "\n\n" + Receipt(r)
}

// Receipt names a run and its cost.
func Receipt(r run.Run) string {
	if r.Unmetered {
		return fmt.Sprintf("Pawl run `%s` was %s.", r.ID, r.Spend())
	}
	return fmt.Sprintf("Pawl run `%s` cost %s, in %s.", r.ID, r.Spend(), text.Count(r.Steps, "step"))
}

func codeList(names []string) string { return markdown.list(names, maxListedFiles) }

// formatPost returns a post that fits the forge's limit, and in which the body can neither mention anyone nor close
// an issue.
func formatPost(body string, marker Marker) string {
	body = text.StripControl(strings.ReplaceAll(body, "\r\n", "\n"))
	// Escaping comes after shortening, because a cut can turn code into prose. It adds characters,
	// so the body may have to be shortened further.
	for limit := maxPost; ; limit -= limit / 10 {
		escaped := text.SanitizeMarkdown(text.TruncateMarkdown(body, limit))
		if utf8.RuneCountInString(escaped) <= maxPost+100 {
			return strings.TrimSpace(text.TruncateMarkdown(escaped, 2*maxPost)) + "\n\n" + marker.String()
		}
	}
}

func formatTitle(title string) string { return text.SanitizePlainText(text.FirstLine(title, 120)) }
