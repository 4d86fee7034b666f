package assist

import (
	"slices"
	"strings"
	"testing"
)

func fenced(label, source string) string { return "```" + label + "\n" + source + "\n```\n" }

func TestAProposalIsTheLastYAMLBlock(t *testing.T) {
	report := fenced("yaml", "gates: {test: first}") + "No, this:\n" + fenced("YML", "gates: {test: last}") +
		fenced("sh", "gates: {test: other}")
	got := parseProposal(strings.ReplaceAll(report, "\n", "\r\n"), "make deps")
	if got.Failure != "" || len(got.Gates) != 1 || got.Gates[0].Run != "last" || got.Setup != "make deps" {
		t.Errorf("got %+v, want the last gate and the default setup", got)
	}
}

func TestAProposalSetsOnlyCommands(t *testing.T) {
	got := parseProposal(fenced("yaml", "network: all\nsandbox: none\nsetup: ''\ngates: [make test]"), "make deps")
	if got.Failure != "" || got.Setup != "" || !slices.Equal(got.Ignored, []string{"network", "sandbox"}) {
		t.Errorf("got %+v, want no setup and two ignored keys", got)
	}
}

func TestBadProposalsAreRefused(t *testing.T) {
	for report, want := range map[string]string{
		"Run make test.":                                      "no fenced yaml block",
		fenced("yaml", "setup: make"):                         "no gates",
		fenced("yaml", "gates: ["):                            "proposal",
		fenced("yaml", "gates: {a: b\u202e}"):                 "control characters",
		fenced("yaml", "gates: {a: {run: b, dir: ../other}}"): "dir",
		fenced("yaml", "gates: [a]\nsidecars: {b: {run: c}}"): "ready",
	} {
		if got := parseProposal(report, ""); !strings.Contains(got.Failure, want) {
			t.Errorf("%q: got the failure %q, want %q", report, got.Failure, want)
		}
	}
}
