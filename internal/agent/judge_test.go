package agent

import (
	"testing"

	"pawl/internal/run"
)

func TestOnlyAnUnambiguousVerdictCounts(t *testing.T) {
	for _, test := range []struct {
		inputs   []string
		pass, ok bool
	}{
		{[]string{`{"reason":"r","pass":true}`}, true, true},
		{[]string{`{"reason":"r","pass":false}`}, false, true},
		{[]string{`{"reason":"r"}`}, false, false},
		{[]string{`{"pass":"true"}`}, false, false},
		{[]string{`{"pass":false,"Pass":true}`}, false, false},
		{[]string{`{"pass":true`}, false, false},
		{[]string{`{"pass":true}`, `{"pass":true}`}, false, false},
	} {
		reply := run.Reply{Stop: run.StopToolUse}
		for _, input := range test.inputs {
			reply.Calls = append(reply.Calls, run.ToolCall{Name: verdictTool.Name, Input: []byte(input)})
		}
		if pass, _, ok := readVerdict(reply); pass != test.pass || ok != test.ok {
			t.Errorf("%s: got pass %t and ok %t", test.inputs, pass, ok)
		}
	}
}
