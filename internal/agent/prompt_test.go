package agent

import (
	"strings"
	"testing"
	"time"

	"pawl/internal/run"
)

func TestSystemPromptsOfTwoRunsDifferOnlyInTheLastLine(t *testing.T) {
	start := func(dir string, now time.Time) string {
		prompt := SystemPrompt(run.Spec{}, SystemPromptInput{Role: RoleSolo, Guides: "Use tabs.", Dir: dir, Now: now})
		return prompt[:strings.LastIndex(prompt, "\n")]
	}
	if a, b := start("/a", time.Time{}), start("/b", time.Now()); a != b || !strings.Contains(a, "Use tabs.") {
		t.Errorf("one prompt starts with\n%s\nand the other with\n%s", a, b)
	}
}

func TestOnlyTheBuiltInAgentIsToldToEndWithoutAToolCall(t *testing.T) {
	for name, want := range map[string]bool{"": true, "mini": false} {
		var spec run.Spec
		spec.Agent.Name = name
		prompt := SystemPrompt(spec, SystemPromptInput{Role: RoleSolo})
		if strings.Contains(prompt, "no tool call") != want || !strings.Contains(prompt, "is your report") {
			t.Errorf("the prompt of the agent %q is\n%s", name, prompt)
		}
	}
}
