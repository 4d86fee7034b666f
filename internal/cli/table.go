package cli

import (
	"strings"

	"charm.land/lipgloss/v2"
	"charm.land/lipgloss/v2/table"

	"pawl/internal/text"
)

const (
	// columnGap separates the columns of a table, and the fields of a list.
	columnGap = "  "
	// minWrapWidth is the narrowest that a wrapped column can be and still be easy to read.
	minWrapWidth = 20
)

// A cell is one value in a table. Its text may come from any source.
type cell struct {
	text  string
	style lipgloss.Style
}

// oneLine returns the cell's text without control characters, line breaks or tabs.
func (c cell) oneLine() string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return ' '
		}
		return r
	}, text.StripControl(c.text))
}

// A row is one record in a table. It may have fewer cells than the table has columns. An empty row is a blank line.
type row []cell

// newRow returns a row of cells that have the same style.
func newRow(style lipgloss.Style, texts ...string) row {
	r := make(row, len(texts))
	for i, t := range texts {
		r[i] = cell{text: t, style: style}
	}
	return r
}

// table writes rows in columns, below the headers if there are any. It never cuts a value.
//
// In a pipe, each row is one line, however long, so that scripts can use grep. In a terminal, a table that is too wide
// has its last column wrapped. If that is not enough, the table is written as a list.
func (s *stream) table(headers []string, rows []row) {
	if s.hasWidth {
		s.line(s.fitTable(headers, rows, s.width()))
	} else {
		s.line(s.renderColumns(headers, rows, 0))
	}
}

// fitTable returns the first layout of a table that fits the width.
func (s *stream) fitTable(headers []string, rows []row, width int) string {
	widths := columnWidths(headers, rows)
	room := width
	for i := range len(widths) - 1 {
		room -= widths[i] + len(columnGap)
	}
	if len(widths) == 0 || widths[len(widths)-1] <= room {
		return s.renderColumns(headers, rows, 0)
	}
	if room >= minWrapWidth {
		if wrapped := s.renderColumns(headers, rows, room); lipgloss.Width(wrapped) <= width {
			return wrapped
		}
	}
	return s.renderList(headers, rows, width)
}

// columnWidths returns the width of the widest value in each column.
func columnWidths(headers []string, rows []row) []int {
	var widths []int
	for _, r := range append([]row{newRow(plain, headers...)}, rows...) {
		for i, c := range r {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], lipgloss.Width(c.oneLine()))
		}
	}
	return widths
}

// renderColumns lays rows out in columns. If wrapWidth is not 0, the last column is wrapped to that width.
func (s *stream) renderColumns(headers []string, rows []row, wrapWidth int) string {
	columns := len(columnWidths(headers, rows))
	padded := plain.PaddingRight(len(columnGap))
	t := table.New().
		BorderTop(false).BorderBottom(false).BorderLeft(false).BorderRight(false).
		BorderColumn(false).BorderHeader(false).
		StyleFunc(func(_, _ int) lipgloss.Style { return padded })
	if len(headers) > 0 {
		rows = append([]row{newRow(faint, headers...)}, rows...)
	}
	for _, r := range rows {
		painted := make([]string, columns)
		for i, c := range r {
			content := c.oneLine()
			if wrapWidth > 0 && i == columns-1 {
				content = wrap(content, wrapWidth)
			}
			painted[i] = s.paint(c.style, content)
		}
		t.Row(painted...)
	}

	lines := strings.Split(t.String(), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return strings.Join(lines, "\n")
}

// renderList lays each row out as a block: the first cell, and below it the other cells with their headers.
func (s *stream) renderList(headers []string, rows []row, width int) string {
	const margin = "  "
	room := width - len(margin)
	var blocks []string
	for _, r := range rows {
		if len(r) == 0 {
			continue
		}
		var fields []string
		for i, c := range r {
			if i == 0 || c.text == "" {
				continue
			}
			field := s.paint(c.style, c.oneLine())
			if i < len(headers) {
				field = s.paint(faint, strings.ToLower(headers[i])+":") + " " + field
			}
			fields = append(fields, field)
		}
		block := []string{wrap(s.paint(r[0].style, r[0].oneLine()), width)}
		for _, line := range fillLines(fields, columnGap, room) {
			block = append(block, indent(margin, margin, wrap(line, room)))
		}
		blocks = append(blocks, strings.Join(block, "\n"))
	}
	return strings.Join(blocks, "\n\n")
}
