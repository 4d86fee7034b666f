package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"pawl/internal/sandbox"
	"pawl/internal/testenv"
)

func TestTour(t *testing.T) {
	if _, err := sandbox.Choose(t.Context(), sandbox.Auto, os.Getenv("PATH")); err != nil {
		testenv.Missing(t, err)
	}
	var out strings.Builder
	err := tour(t.Context(), &out)
	want := regexp.MustCompile(`(?s)SCRIPTED.*\(no-work\).*done +delivered.*1 repair.*` +
		`\(tests-changed\).*halted +\(budget\)`)
	if err != nil || !want.MatchString(out.String()) {
		t.Errorf("%v\n%s", err, &out)
	}
}
