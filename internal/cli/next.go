package cli

import (
	"fmt"
	"strings"

	"pawl/internal/advice"
	"pawl/internal/home"
	"pawl/internal/query"
)

// maxAlignedCommand keeps one long command from pushing all comments out of sight.
const maxAlignedCommand = 72

// newAdvisor returns the advisor for the directory of the user's shell, which -C does not change.
func newAdvisor(h *home.Home) query.Advisor { return query.Advisor{Home: h, Dir: "."} }

// printNextSteps prints each command with its purpose as a shell comment, so that a complete line can be pasted.
func printNextSteps(s *stream, steps []advice.Step) {
	if len(steps) == 0 {
		return
	}
	width := 0
	for _, step := range steps {
		if len(step.Command) <= maxAlignedCommand {
			width = max(width, len(step.Command))
		}
	}
	lines := make([]string, len(steps))
	for i, step := range steps {
		lines[i] = fmt.Sprintf("%-*s  # %s", width, step.Command, step.Purpose)
	}
	s.labelled(faint, "next", strings.Join(lines, "\n"))
}
