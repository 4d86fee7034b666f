package workspace

import (
	"fmt"
	"testing"

	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/text"
)

// The digest is the key of a finished setup and of a green base.
func TestEvidenceFromOtherRulesIsNotReused(t *testing.T) {
	c := &Config{Setup: run.Setup{Run: "make | tail"}, Sandbox: &sandbox.Sandbox{Mode: sandbox.Bubblewrap}}
	w := &Workspace{config: c}
	seen := map[string]string{
		text.Digest(c.Setup.Run, string(c.Sandbox.Mode), fmt.Sprint(c.Network, c.Hosts, c.Machine.Env, c.Grant, c.Submodules)): "format 7",
	}
	for _, step := range []struct {
		name   string
		change func()
	}{
		{"today's rules", func() {}},
		{"the open network", func() { c.Access.SetupAll = true }},
		{"credentials", func() { w.credentials.given = true }},
	} {
		step.change()
		if other, ok := seen[w.Surroundings()]; ok {
			t.Errorf("%s and %s have one digest", step.name, other)
		}
		seen[w.Surroundings()] = step.name
	}
}
