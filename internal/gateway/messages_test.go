package gateway

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestNewTextIsWhatFollowsTheLastReply(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ name, messages, want string }{
		{"no reply yet", `[{"role":"user","content":"a"}]`, ""},
		{"a reply last", `[{"role":"user","content":"a"},{"role":"assistant","content":"b"}]`, ""},
		{
			"two replies",
			`[{"role":"assistant"},{"role":"user","content":"old"},{"role":"assistant"},{"role":"system","content":"rules"},` +
				`{"role":"user","content":[{"type":"tool_result","content":[{"type":"text","text":"a"}]},` +
				`{"type":"text","text":"b"}]}]`,
			"a\nb",
		},
		{"a call's output", `[{"type":"function_call"},{"type":"function_call_output","output":"a"}]`, "a"},
		{
			"a result of several fields",
			`[{"role":"model"},{"role":"user","parts":[{"functionResponse":{"response":{"exit_code":0,"output":"a"}}}]}]`,
			"0\na",
		},
		{"a part with no text", `[{"role":"assistant"},{"role":"user","content":[{"type":"image"}]}]`, ""},
	} {
		if got := newText(gjson.Parse(test.messages).Array()); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}
