package deliver

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// Trailer starts the line that names the run in the message of a delivered commit.
	Trailer = "Pawl-Run: "
	// SubjectWidth is the most characters in the subject of a commit.
	SubjectWidth = 72
	// MaxCommitBody is the most bytes of a task or a report that go into the message of a commit.
	MaxCommitBody = 16 << 10

	// maxPost is in characters. It leaves room for a marker under GitHub's limit, which is the lowest of the forges.
	maxPost = 60_000
)

// Subject returns the subject of a commit that does a task.
func Subject(task string) string {
	line := strings.TrimLeft(text.FirstLine(task, SubjectWidth), "# ")
	return cmp.Or(strings.TrimRight(line, "."), "Change by Pawl")
}

// WithTrailer completes the message of a commit that a run delivers.
func WithTrailer(message string, id run.ID) string {
	return text.StripControl(message + "\n\n" + Trailer + string(id))
}

// Body returns the description of a run's pull request. Each part is shortened separately,
// so that a long report cannot push out the results of the gates.
func Body(r run.Run, task string, changed []string, draft bool) string {
	var parts []string
	if draft {
		parts = append(parts, "**This is a draft because it passes only with its own edits to these tests:** "+
			codeList(r.ChangedTests)+". Please check whether those edits are right.")
	}
	parts = append(parts,
		"## Task", text.TruncateMarkdown(task, 4000),
		"## What changed", text.TruncateMarkdown(r.Report, 40_000), "Files: "+codeList(changed),
		Verification(r))
	return strings.Join(parts, "\n\n")
}

// Verification describes what Pawl's own checks showed about a change, and what the run cost.
func Verification(r run.Run) string {
	lines := []string{"## Gates", ""}
	for _, gate := range r.Gates {
		command := text.CodeSpan(text.FirstLine(gate.Run, 200))
		lines = append(lines, fmt.Sprintf("- %s (%s) %s", text.EscapeMarkdown(gate.Name), command, gate.Summary()))
	}
	for _, v := range r.Evals {
		question, answer := text.FirstLine(v.Question, 200), text.FirstLine(v.String(), 300)
		lines = append(lines, fmt.Sprintf("- eval: %s %s", text.EscapeMarkdown(question), text.EscapeMarkdown(answer)))
	}
	if r.CutShort != "" {
		lines = append(lines, "", "**"+run.CutShortNotice(r.CutShort)+"**")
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

func codeList(files []string) string {
	const most = 40
	var spans []string
	for _, file := range files[:min(len(files), most)] {
		spans = append(spans, text.CodeSpan(text.FirstLine(file, 120)))
	}
	if len(files) > most {
		spans = append(spans, fmt.Sprintf("and %d more", len(files)-most))
	}
	return strings.Join(spans, ", ")
}

// formatPost returns a post that fits the forge's limit, and in which the body can neither mention anyone nor close
// an issue. lead is not escaped, so it must be Pawl's own text.
func formatPost(lead, body string, marker Marker) string {
	body = text.StripControl(strings.ReplaceAll(body, "\r\n", "\n"))
	// Escaping comes after shortening, because a cut can turn code into prose. It adds characters,
	// so the body may have to be shortened further.
	for limit := maxPost; ; limit -= limit / 10 {
		escaped := text.SanitizeMarkdown(text.TruncateMarkdown(body, limit))
		if utf8.RuneCountInString(escaped) <= maxPost+100 {
			return strings.TrimSpace(lead+"\n\n"+text.TruncateMarkdown(escaped, 2*maxPost)) + "\n\n" + marker.String()
		}
	}
}

func formatTitle(title string) string { return text.SanitizePlainText(text.FirstLine(title, 120)) }
