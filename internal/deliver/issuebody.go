package deliver

import (
	"crypto/sha256"
	"encoding/base64"
	"html"
	"slices"
	"strings"
	"unicode/utf8"

	"pawl/internal/text"
)

const (
	// maxIssueBody is in characters, and is a little below GitHub's limit, which is the lowest of the forges.
	maxIssueBody = 65_000
	// minIssueReport is how many characters of a report are posted even if people have filled the issue.
	minIssueReport = 2000
	// lineDigestSize is the length of each digest in [Marker.Lines].
	lineDigestSize = 4
)

// issueBody is the body of a loop's issue, in which Pawl replaces its own text and keeps what people have written.
type issueBody struct {
	// above and below are what people have written before and after Pawl's text.
	above, ours, below string
	marker             Marker
}

// parseIssueBody separates Pawl's text from people's. Lines that someone has added to the report or changed in it move
// below it, each passage with a quotation of the line that it followed.
func parseIssueBody(body string) issueBody {
	marker, report, below := splitAtMarker(strings.ReplaceAll(body, "\r\n", "\n"))
	switch {
	case marker.Kind == "":
		return issueBody{below: strings.TrimSpace(report)} // Any of it may be a person's.
	case marker.Lines == "":
		return issueBody{ours: report, below: below, marker: marker}
	}
	var above, ours, moved []string
	matcher := newLineMatcher(marker.Lines)
	lastOurs, inPassage := "", false
	for line := range strings.SplitSeq(report, "\n") {
		isBlank := strings.TrimSpace(line) == ""
		switch {
		case !isBlank && matcher.match(line), isBlank && ours != nil && !inPassage:
			ours, inPassage = append(ours, line), false
			if !isBlank && !strings.HasPrefix(line, " ") && !strings.HasPrefix(line, "<") {
				lastOurs = line
			}
		case ours == nil:
			above = append(above, line)
		case inPassage:
			moved = append(moved, line)
		default:
			moved, inPassage = append(moved, "", "> "+lastOurs, "", strings.TrimSpace(line)), true
		}
	}
	join := func(lines []string) string { return strings.TrimSpace(strings.Join(lines, "\n")) }
	return issueBody{above: join(above), ours: join(ours), below: paragraphs(below, join(moved)), marker: marker}
}

// withReport returns the body with a report in place of Pawl's text, shortened so that the whole body fits.
func (b issueBody) withReport(report Report) issueBody {
	return b.fit(func(limit int) string {
		ours := sanitizeWithin(report.Text, limit)
		if report.Folds {
			ours = foldSections(ours)
		}
		return paragraphs(ours, "---\n"+text.SanitizeMarkdown(report.Footer))
	})
}

// fit returns the body with new text in place of Pawl's. It lowers the limit for that text until the whole body fits.
func (b issueBody) fit(write func(limit int) string) issueBody {
	for limit := maxIssueBody; ; limit -= limit / 10 {
		b.ours = write(limit)
		if limit < minIssueReport || utf8.RuneCountInString(b.String()) <= maxIssueBody {
			return b
		}
	}
}

// sanitizeWithin shortens Markdown and makes it safe to post. Escaping comes after shortening, because a cut can turn
// code into prose, so the result may be longer than the limit.
func sanitizeWithin(markdown string, limit int) string {
	return text.TruncateMarkdown(text.SanitizeMarkdown(text.TruncateMarkdown(markdown, limit)), 2*maxIssueBody)
}

func (b issueBody) String() string {
	var digests strings.Builder
	for line := range strings.SplitSeq(b.ours, "\n") {
		if strings.TrimSpace(line) != "" {
			digests.WriteString(lineDigest(line))
		}
	}
	b.marker.Lines = digests.String()
	return paragraphs(b.above, b.ours, b.marker.String(), b.below)
}

// foldSections folds each section under a third-level heading. A section ends at the next heading.
// The report must already be sanitized, so that this adds its only HTML.
func foldSections(report string) string {
	const end = "</details>\n"
	var lines []string
	open := false
	for line := range strings.SplitSeq(report, "\n") {
		if open && strings.HasPrefix(line, "#") {
			lines, open = append(lines, end), false
		}
		if title, ok := strings.CutPrefix(line, "### "); ok {
			line, open = "<details><summary>"+html.EscapeString(title)+"</summary>", true
		}
		lines = append(lines, line)
	}
	if open {
		lines = append(lines, "", end)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// paragraphs joins the texts that are not empty.
func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(s string) bool { return s == "" }), "\n\n")
}

// lineDigest ignores white space at the ends of a line, which an editor or a forge may change.
func lineDigest(line string) string {
	sum := sha256.Sum256([]byte(strings.TrimSpace(line)))
	return base64.RawURLEncoding.EncodeToString(sum[:])[:lineDigestSize]
}

// lineMatcher recognizes the lines that Pawl wrote, in order.
type lineMatcher struct {
	digests []string
	next    int
}

func newLineMatcher(lines string) *lineMatcher {
	m := &lineMatcher{}
	for ; len(lines) >= lineDigestSize; lines = lines[lineDigestSize:] {
		m.digests = append(m.digests, lines[:lineDigestSize])
	}
	return m
}

// match reports whether Pawl wrote a line. A person may also write a very short line, such as the fence of a code
// block, so such a line must be close to its place.
func (m *lineMatcher) match(line string) bool {
	const shortLine, near = 6, 2
	digest, isShort := lineDigest(line), len(strings.TrimSpace(line)) < shortLine
	i := slices.Index(m.digests[m.next:], digest)
	if i < 0 || isShort && i >= near {
		return !isShort && slices.Contains(m.digests, digest)
	}
	m.next += i + 1
	return true
}
