package external

import (
	"io"
	"testing"

	"pawl/internal/text"
)

func TestEachProgramsResultIsParsed(t *testing.T) {
	for _, test := range []struct {
		program, stdout string
		want            result
	}{
		{
			"claude", "noise\n" + `{"type":"result","subtype":"success","result":"Done.","permission_denials":[{}]}`,
			result{final: true, report: "Done.", denials: 1},
		},
		{
			"claude", `{"type":"result","subtype":"success","is_error":true,"result":"Log in.","api_error_status":401}`,
			result{final: true, failure: "Log in.", status: 401},
		},
		{"codex", `{"type":"item.completed","item":{"type":"agent_message","text":"So far."}}`, result{report: "So far."}},
		{
			"codex", `{"type":"turn.failed","error":{"message":"unexpected status 429"}}`,
			result{final: true, failure: "unexpected status 429", status: 429},
		},
		{"gemini", "{\n  \"response\": \"Done.\"\n}", result{final: true, report: "Done."}},
		{"gemini", `{"error":{"message":"Busy.","code":503}}`, result{final: true, failure: "Busy.", status: 503}},
	} {
		o := &output{adapter: Adapters[test.program], onWrite: func(bool) {}, all: text.NewHeadTailBuffer(100)}
		_, _ = io.WriteString(o, test.stdout+"\n")
		if o.result != test.want {
			t.Errorf("%s printed %s: got %+v, want %+v", test.program, test.stdout, o.result, test.want)
		}
	}
}
