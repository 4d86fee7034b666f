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
	"pawl/internal/toolchain"
)

// The styles. They use the terminal's own palette, so they suit light and dark.
var (
	good    = lipgloss.NewStyle().Foreground(lipgloss.Green).Bold(true)
	bad     = lipgloss.NewStyle().Foreground(lipgloss.Red).Bold(true)
	caution = lipgloss.NewStyle().Foreground(lipgloss.Yellow).Bold(true)
	faint   = lipgloss.NewStyle().Faint(true)
	plain   = lipgloss.NewStyle()
)

// screen is an output stream: a terminal, which gets decoration, or anything else, which gets plain lines.
type screen struct {
	w               io.Writer
	fd              int
	terminal, color bool
}

func newScreen(w io.Writer, environ []string) *screen {
	s, env := &screen{w: w}, toolchain.ParseEnv(environ)
	if file, ok := w.(*os.File); ok {
		s.fd = int(file.Fd())
		s.terminal = term.IsTerminal(s.fd) && env["TERM"] != "dumb"
	}
	s.color = s.terminal && env["NO_COLOR"] == ""
	return s
}

// paint returns text from any source, made safe for the screen, in a style.
func (s *screen) paint(style lipgloss.Style, content string) string {
	if content = text.StripControl(content); !s.color {
		return content
	}
	lines := strings.Split(content, "\n")
	for i, line := range lines {
		lines[i] = style.Render(line)
	}
	return strings.Join(lines, "\n")
}

// line writes text that is painted or plain already.
func (s *screen) line(painted string) { fmt.Fprintln(s.w, painted) }

const labelWidth = 9

// labelled writes content beside a label, with its further lines indented.
func (s *screen) labelled(style lipgloss.Style, label, content string) {
	content = strings.ReplaceAll(strings.TrimRight(text.StripControl(content), "\n"), "\n", "\n"+strings.Repeat(" ", labelWidth))
	s.line(strings.TrimRight(s.paint(style, fmt.Sprintf("%-*s ", labelWidth-1, label))+content, " "))
}

// table writes painted cells in columns, under a heading unless that starts empty.
func (s *screen) table(heading []string, rows [][]string) {
	for i := range heading {
		if heading[i] != "" {
			heading[i] = s.paint(faint, heading[i])
		}
	}
	if heading[0] != "" || heading[1] != "" {
		rows = append([][]string{heading}, rows...)
	}
	widths := make([]int, len(heading))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], lipgloss.Width(cell))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-lipgloss.Width(cell)+2))
		}
		s.line(strings.TrimRight(line.String(), " "))
	}
}

func (s *screen) width() int {
	if width, _, err := term.GetSize(s.fd); err == nil && width > 0 {
		return width
	}
	return 80
}

// bar shows progress in a terminal, in place, and anywhere else as a line for each step. With nothing doing it is cleared away.
func (s *screen) bar(doing string, done float64) {
	switch {
	case s.terminal && doing == "":
		fmt.Fprint(s.w, "\r"+ansi.EraseEntireLine)
	case s.terminal:
		line := fmt.Sprintf("%s %3.0f%% %s", chart(done), 100*min(done, 1), doing)
		fmt.Fprint(s.w, "\r"+ansi.EraseEntireLine+text.FirstLine(line, s.width()-1))
	case doing != "":
		s.labelled(faint, "audit", doing)
	}
}

func chart(share float64) string {
	const width = 20
	filled := int(width*min(share, 1) + 0.5)
	return strings.Repeat("█", filled) + strings.Repeat("░", width-filled)
}
