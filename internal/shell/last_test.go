package shell

import "testing"

func TestBeforeLast(t *testing.T) {
	for script, want := range map[string]string{
		"a":                   "mark && a",
		"a && b && c # d":     "a && b && mark && c # d",
		"a; b | c":            "a; mark && b | c",
		"a\n! b\n":            "a\nmark && ! b\n",
		"if a; then b; fi":    "mark && if a; then b; fi",
		"does not ( parse ) ": "does not ( parse ) ",
	} {
		if got := BeforeLast(script, "mark"); got != want {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
}
