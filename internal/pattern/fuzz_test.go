package pattern

import (
	"testing"

	"pawl/internal/toolchain"
)

// FuzzReadNotes checks that every note belongs to a finding and has a distinct rank.
func FuzzReadNotes(f *testing.F) {
	f.Add("Intro\n[1] Used: a.go:1\n  and a.go:9\n- **[2, 3-99999999999999999999]** no\n[0] none", uint8(3))
	files := toolchain.Files{
		Paths: []string{"a.go"},
		Read:  func(string) (string, error) { return "package a\n", nil },
	}
	f.Fuzz(func(t *testing.T, report string, findings uint8) {
		notes, _ := ReadNotes(report, int(findings), files)
		ranks := map[int]bool{}
		for i, note := range notes {
			if i < 0 || i >= int(findings) || note.Rank < 1 || note.Rank > len(notes) || ranks[note.Rank] {
				t.Errorf("of %d findings, the notes are %+v", findings, notes)
			}
			ranks[note.Rank] = true
		}
	})
}
