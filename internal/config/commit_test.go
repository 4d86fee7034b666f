package config

import (
	"strings"
	"testing"
)

func TestCommitPrefixIsOneShortLine(t *testing.T) {
	t.Parallel()
	for prefix, valid := range map[string]bool{
		"":                      true,
		"fix(shop): ":           true,
		"🐛 ":                    true,
		" fix":                  false,
		"fix:\n":                false,
		"\x1b[31m":              false,
		strings.Repeat("x", 41): false,
	} {
		if _, err := prefixType.parse(prefix); (err == nil) != valid {
			t.Errorf("%q gives %v", prefix, err)
		}
	}
}

func TestCommitPrefixKeepsItsLastSpace(t *testing.T) {
	t.Parallel()
	for written, want := range map[string]string{`"SHOP-7 "`: "SHOP-7 ", `'🐛 '`: "🐛 ", "shop/ ": "shop/"} {
		goal, err := parseGoal("spec.md", "---\ncommit:\n  prefix: "+written+"\n---\nFix it.")
		if err != nil || goal.Commit.Prefix != want {
			t.Errorf("%s gives %+v, %v", written, goal.Commit, err)
		}
	}
}
