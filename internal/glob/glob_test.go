package glob_test

import (
	"testing"

	"pawl/internal/glob"
)

func TestPatternsAsUsersWriteThem(t *testing.T) {
	for written, want := range map[string]bool{
		"db/**": true, "db": true, "db/": true, "./db": true, "/db/*": true,
		`db\up\*.sql`: true, "**/*.sql": true, ".": true,
		"*.sql": false, "d": false, "up": false, "DB": false,
	} {
		pattern, err := glob.Parse(written)
		if got := glob.Match([]string{pattern}, "db/up/1.sql"); got != want || err != nil {
			t.Errorf("%q matches: %t, %v", written, got, err)
		}
	}
	for _, written := range []string{"", "[a", "!db", "../db"} {
		if _, err := glob.Parse(written); err == nil {
			t.Errorf("%q is accepted", written)
		}
	}
}

func TestMatchFoldIgnoresLetterCase(t *testing.T) {
	if !glob.MatchFold([]string{"Db/**"}, "dB/up.sql") || glob.MatchFold([]string{"Db/**"}, "src/up.sql") {
		t.Error("MatchFold should differ from Match only in ignoring letter case")
	}
}
