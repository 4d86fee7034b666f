package cli

import (
	"strings"
	"testing"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"pawl/internal/query"
)

func TestTableFitsTheTerminal(t *testing.T) {
	headers := []string{"RUN", "OUTCOME", "WHAT"}
	rows := []row{
		newRow(good, "k3x7abcdef", "done", "make the date parser accept ISO weeks"),
		newRow(plain, "m9q2ghijkl", "", "deps"),
	}
	for _, test := range []struct {
		name  string
		width int
		want  string
	}{
		{"columns", 58, `
RUN         OUTCOME  WHAT
k3x7abcdef  done     make the date parser accept ISO weeks
m9q2ghijkl           deps`},
		{"wrapped last column", 45, `
RUN         OUTCOME  WHAT
k3x7abcdef  done     make the date parser
                     accept ISO weeks
m9q2ghijkl           deps`},
		{"list", 30, `
k3x7abcdef
  outcome: done
  what: make the date parser
  accept ISO weeks

m9q2ghijkl
  what: deps`},
	} {
		for _, color := range []bool{false, true} {
			s := &stream{isTTY: true, color: color}
			if got := "\n" + ansi.Strip(s.fitTable(headers, rows, test.width)); got != test.want {
				t.Errorf("%s, color %t: got%s\nwant%s", test.name, color, got, test.want)
			}
		}
	}
}

func TestTableNeverCutsAWord(t *testing.T) {
	const id, branch = "k3x7abcdef", "pawl/accept-iso-weeks-k3x7abcdef"
	rows := []row{newRow(plain, id, "日本語", "delivered as the branch "+branch)}
	for width := 1; width <= 100; width++ {
		got := new(stream).fitTable([]string{"RUN", "LOOP", "WHAT"}, rows, width)
		if !strings.Contains(got, id) || !strings.Contains(got, branch) {
			t.Errorf("at width %d, a word is cut:\n%s", width, got)
		}
		if lipgloss.Width(got) > max(width, len("  "+branch)) {
			t.Errorf("at width %d, the table is too wide:\n%s", width, got)
		}
	}
}

func TestTableInAPipeHasOneLinePerRecord(t *testing.T) {
	long := strings.Repeat("word ", 40) + "end"
	var out strings.Builder
	newStream(&out, nil).table(nil, []row{
		newRow(plain, "a", long),
		nil,
		newRow(plain, "short"),
		newRow(plain, "   └─ b", "two\nlines\tand a tab"),
	})
	want := "a        " + long + "\n\nshort\n   └─ b  two lines and a tab\n"
	if out.String() != want {
		t.Errorf("got:\n%q\nwant:\n%q", out.String(), want)
	}
}

func TestUntrustedTextIsInert(t *testing.T) {
	const untrusted = "be\x1b[2J\x1b]0;title\a\r\b\u202efore"
	for name, write := range map[string]func(*stream){
		"columns":  func(s *stream) { s.table([]string{untrusted}, []row{newRow(plain, untrusted)}) },
		"list":     func(s *stream) { s.table(nil, []row{newRow(plain, untrusted, strings.Repeat(untrusted, 20))}) },
		"labelled": func(s *stream) { s.labelled(plain, "note", untrusted) },
		"markdown": func(s *stream) { s.markdown("# " + untrusted + "\n\n`" + untrusted + "`") },
		"loops":    func(s *stream) { printLoops(s, []query.ListedLoop{{Target: untrusted}}, false) },
	} {
		for _, isTTY := range []bool{false, true} {
			var out strings.Builder
			write(&stream{w: &out, fd: -1, hasWidth: isTTY, isTTY: isTTY})
			if got := out.String(); strings.ContainsAny(got, "\x1b\a\r\b\u202e") || !strings.Contains(got, "before") {
				t.Errorf("%s, terminal %t: got %q", name, isTTY, got)
			}
		}
	}
}
