package runner

import (
	"fmt"
	"strings"

	"pawl/internal/run"
	"pawl/internal/text"
)

// briefing tells the agent which gates will judge it, and how those that are red fail.
func briefing(base []run.GateResult) string {
	const outputLimit = 1200
	if len(base) == 0 {
		return ""
	}
	lines := []string{"\n\nThe gates:"}
	for _, gate := range base {
		if gate.Passed {
			lines = append(lines, fmt.Sprintf("- `%s` passes now", gate.Run))
		} else {
			lines = append(lines, fmt.Sprintf("- `%s` fails now, and must pass:", gate.Run), text.Fence(text.Clip(gate.Output, outputLimit)))
		}
	}
	return strings.Join(lines, "\n")
}

func failing(v run.Verified) (gates []run.GateResult) {
	for _, gate := range v.Gates {
		if !gate.Passed {
			gates = append(gates, gate)
		}
	}
	return gates
}

// complaint is the message that says why work was refused. last may add that there will be no other try.
func complaint(v run.Verified, last string) string {
	failed := failing(v)
	lines := []string{"The task is not done: on a clean checkout of your change, without ignored files, the gates fail."}
	advice := last + "Fix the cause, or report why it cannot be fixed."
	if failed[0].BaseTests {
		lines[0] = fmt.Sprintf("The gates pass only with your changes to the tests (%s). With the original tests they fail.", text.List(v.ChangedTests))
		advice = last + "Make the original tests pass. If it is they that are wrong, keep your edit and say why in your report: a person will decide."
	}
	for _, gate := range failed {
		flaky := ""
		if gate.Flaky {
			flaky = " failed, though it passed on a second try"
		}
		lines = append(lines, fmt.Sprintf("`%s`%s:", gate.Run, flaky), text.Fence(gate.Output))
	}
	return strings.Join(append(lines, advice), "\n")
}

func names(gates []run.GateResult) string {
	var all []string
	for _, gate := range gates {
		all = append(all, gate.Name)
	}
	return text.List(all)
}

// hint is the message for a repair that a person has bought.
func hint(refused run.Verified, words string) string {
	message := "A person has looked at this run, and says:\n" + words
	if len(failing(refused)) == 0 {
		return message
	}
	return complaint(refused, "") + "\n\n" + message
}
