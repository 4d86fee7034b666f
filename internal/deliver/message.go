package deliver

import (
	"slices"
	"strings"

	"pawl/internal/proof"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// Trailer starts the line that names the run in the message of a delivered commit.
	Trailer = "Pawl-Run: "
	// maxCommitBody is the most bytes of a task, and of all the reports, that go into the message of a commit.
	maxCommitBody = 16 << 10
)

// Message holds what the message of a commit is made from.
type Message struct {
	Prefix string
	// Task says what was asked for. It is taken as it is, so text that is not the user's must be sanitized first.
	Task string
	// Reports are the agent's reports, oldest first. @mentions and "Fixes #N" in them are neutralized.
	Reports []run.WorkReport
	// Caveat says why the reports may not describe the change. With a caveat, the subject comes from the task.
	Caveat string
	// SubjectFromTask is true if no report can say better than the task what the commit does.
	SubjectFromTask bool
}

// Subject returns the first line of the message. It comes from the last report that is not about a repair.
func (m Message) Subject() string {
	for _, report := range slices.Backward(m.Reports) {
		if !report.Repair && m.Caveat == "" && !m.SubjectFromTask {
			return Subject(m.Prefix, report.Text, m.Task)
		}
	}
	return Subject(m.Prefix, "", m.Task)
}

// String returns the message without its footer.
func (m Message) String() string {
	subject := m.Subject()
	isSubject := func(line string) bool { return WithPrefix(m.Prefix, line) == subject }
	paragraphs := []string{subject}
	if task := strings.TrimSpace(m.Task); task != "" && !isSubject(strings.TrimRight(task, ".")) {
		paragraphs = append(paragraphs, "Task: "+text.TruncateMiddle(task, maxCommitBody))
	}
	reports := text.SanitizePlainText(JoinReports(m.Reports, func(report string) string {
		return text.TruncateMiddle(report, maxCommitBody/len(m.Reports))
	}))
	if first, rest, _ := strings.Cut(reports, "\n"); isSubject(stripMarkup(first)) {
		reports = strings.TrimSpace(rest)
	}
	paragraphs = slices.DeleteFunc(append(paragraphs, m.Caveat, reports), func(p string) bool { return p == "" })
	return strings.Join(paragraphs, "\n\n")
}

// JoinReports returns the agent's reports as one text, in which each report is shortened and each repair is labelled.
func JoinReports(reports []run.WorkReport, shorten func(string) string) string {
	var paragraphs []string
	for _, report := range reports {
		if report.Text == "" {
			continue
		}
		if report.Repair && paragraphs != nil {
			paragraphs = append(paragraphs, "After a failed check, the agent repaired the change:")
		}
		paragraphs = append(paragraphs, shorten(strings.TrimSpace(report.Text)))
	}
	return strings.Join(paragraphs, "\n\n")
}

// WithProof starts the body of a commit's message with the proof of a change to source, if there is one.
func WithProof(message string, p *run.Proof) string {
	if !p.IsAboutSource() {
		return message
	}
	subject, body, _ := strings.Cut(message, "\n\n")
	return strings.TrimSpace(subject + "\n\n" + text.SanitizePlainText(proof.Text(*p)) + "\n\n" + body)
}

// WithOverruled adds the verdicts that the user has overruled to a commit's message.
func WithOverruled(message string, verdicts []run.Verdict) string {
	if overruled := run.Overruled(verdicts); overruled != nil {
		message += "\n\n" + overruledNotice + "\n" + text.SanitizePlainText(plainText.verdictList(overruled))
	}
	return message
}

// WithFooter completes the message of a commit that a run delivers, with the results of the gates and the trailer.
func WithFooter(message string, gates []run.GateResult, id run.ID) string {
	if len(gates) > 0 {
		message += "\n\nGates:\n" + text.SanitizePlainText(plainText.gateList(gates))
	}
	return text.StripControl(message + "\n\n" + Trailer + string(id))
}
