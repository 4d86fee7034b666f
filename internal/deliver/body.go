package deliver

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"pawl/internal/run"
	"pawl/internal/text"
)

// Body is the text of a run's pull request. Each part is cut on its own, so that a long report cannot crowd out the evidence.
func Body(r run.Run, task string, changed []string, draft bool) string {
	parts := []string{"## Task", text.Trim(task, 4000), "## What changed", text.Trim(r.Report, 40_000), "Files: " + codeList(changed), Verification(r)}
	if draft {
		parts = append([]string{"**This is a draft because it passes only with its own edits to these tests:** " + codeList(r.ChangedTests) + ". A person must decide whether those edits are right."}, parts...)
	}
	return strings.Join(parts, "\n\n")
}

// Verification says what the runner itself has seen of a change, and what it cost.
func Verification(r run.Run) string {
	lines := []string{"## Gates", ""}
	for _, gate := range r.Gates {
		lines = append(lines, fmt.Sprintf("- %s (%s) %s", text.Escape(gate.Name), text.Code(text.Line(gate.Run, 200)), gate.Verdict()))
	}
	for _, v := range r.Evals {
		lines = append(lines, fmt.Sprintf("- eval: %s %s", text.Escape(text.Line(v.Question, 200)), text.Escape(text.Line(v.String(), 300))))
	}
	if r.CutShort != "" {
		lines = append(lines, "", "**"+run.CutShortNotice(r.CutShort)+"**")
	}
	tests := "none"
	if len(r.ChangedTests) > 0 {
		tests = codeList(r.ChangedTests)
	}
	return strings.Join(lines, "\n") + "\n\nChanged tests: " + tests + "\n\n" + Receipt(r)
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
		spans = append(spans, text.Code(text.Line(file, 120)))
	}
	if len(files) > most {
		spans = append(spans, fmt.Sprintf("and %d more", len(files)-most))
	}
	return strings.Join(spans, ", ")
}

// post makes a body that fits and is inert, apart from lead, which must be Pawl's own words.
func post(lead, words string, mark Mark) string {
	// Defusing comes last, as a cut can turn code into prose. It adds characters, so the cut may have to go deeper.
	for limit := maxBody; ; limit -= limit / 10 {
		if body := text.DefuseMarkdown(text.Trim(text.Plain(strings.ReplaceAll(words, "\r\n", "\n")), limit)); utf8.RuneCountInString(body) <= maxBody+100 {
			return strings.TrimSpace(lead+"\n\n"+text.Trim(body, 2*maxBody)) + "\n\n" + mark.String()
		}
	}
}

func heading(title string) string { return text.Defuse(text.Line(title, 120)) }

// maxBody is in characters, and leaves room for a mark under GitHub's limit, the lowest.
const maxBody = 60_000
