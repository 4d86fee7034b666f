package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"pawl/internal/text"
)

// The styles use the terminal's own palette, so they suit both light and dark themes.
var (
	plain        = lipgloss.NewStyle()
	good         = plain.Foreground(lipgloss.Green).Bold(true)
	bad          = plain.Foreground(lipgloss.Red).Bold(true)
	caution      = plain.Foreground(lipgloss.Yellow).Bold(true)
	faint        = plain.Faint(true)
	bold         = plain.Bold(true)
	italic       = plain.Italic(true)
	headingStyle = bold.Underline(true)
	codeStyle    = plain.Foreground(lipgloss.Cyan)
)

const (
	// labelWidth is the width of the label column in progress and result lines.
	labelWidth = 9
	// defaultWidth is used when the width of the terminal is unknown.
	defaultWidth = 80
	// timeLayout formats times, which are shown in the local time zone.
	timeLayout = "2006-01-02 15:04"
	// eraseLine clears the current line of a terminal, so that it can be drawn again.
	eraseLine = "\r" + ansi.EraseEntireLine
)

// A stream is standard output or standard error. It decorates text for a terminal, and writes plain lines otherwise.
//
// Text from users, models and tools may contain escape sequences. The methods paint, labelled, table and markdown
// remove them, so all such text must pass through one of those.
type stream struct {
	w  io.Writer
	fd int
	// hasWidth reports whether w is a terminal of any kind, so that long lines do not fit.
	hasWidth bool
	// isTTY reports whether w is a terminal that understands escape sequences.
	isTTY bool
	color bool
}

func newStream(w io.Writer, env map[string]string) *stream {
	s := &stream{w: w}
	if file, ok := w.(*os.File); ok {
		s.fd = int(file.Fd())
		s.hasWidth = term.IsTerminal(s.fd)
		s.isTTY = s.hasWidth && env["TERM"] != "dumb"
	}
	s.color = s.isTTY && env["NO_COLOR"] == ""
	return s
}

// paint removes control characters from content, and applies a style if the stream has color.
func (s *stream) paint(style lipgloss.Style, content string) string {
	content = text.StripControl(content)
	if !s.color {
		return content
	}
	lines := strings.Split(content, "\n")
	for i, line := range lines {
		lines[i] = style.Render(line)
	}
	return strings.Join(lines, "\n")
}

// line writes a line unchanged. The text must be trusted, or come from paint.
func (s *stream) line(painted string) { fmt.Fprintln(s.w, painted) }

// labelled writes content beside a label. Any further lines of content are indented to match.
func (s *stream) labelled(style lipgloss.Style, label, content string) {
	label = s.paint(style, fmt.Sprintf("%-*s ", labelWidth-1, label))
	content = strings.TrimRight(text.StripControl(content), "\n")
	s.line(strings.TrimRight(indent(label, strings.Repeat(" ", labelWidth), content), " "))
}

// width returns the number of columns in the terminal.
func (s *stream) width() int {
	if width, _, err := term.GetSize(s.fd); err == nil && width > 0 {
		return width
	}
	return defaultWidth
}

// fit wraps painted text to the terminal's width, less a margin. In a pipe it returns the text unchanged.
func (s *stream) fit(painted string, margin int) string {
	if !s.hasWidth {
		return painted
	}
	return wrap(painted, s.width()-margin)
}

// barChart draws a fraction between 0 and 1 as a horizontal bar.
func barChart(fraction float64) string {
	const width = 20
	filled := int(width*min(fraction, 1) + 0.5)
	return strings.Repeat("█", filled) + strings.Repeat("░", width-filled)
}
