package tool_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"pawl/internal/model"
	"pawl/internal/tool"
)

func TestValuesOfTheWrongType(t *testing.T) {
	const schema = `{"type":"object","properties":{"n":{"type":"integer"},"b":{"type":["boolean","null"]},` +
		`"s":{"type":"string"},"either":{"anyOf":[{"type":"integer"},{"$ref":"#/a"}]},` +
		`"list":{"type":"array","items":{"type":"string"}},` +
		`"rows":{"type":"array","items":{"type":"object","properties":{"x":{"type":"number"}}}}}}`
	echo := tool.Custom(model.Tool{Name: "echo", Schema: []byte(schema)},
		func(_ context.Context, input json.RawMessage) (string, error) { return string(input), nil })
	dir := t.TempDir()
	b := toolbox{tool.New(checkout{}, dir, 3000, append(tool.Basic(true), echo)), dir}
	for _, c := range [][3]string{
		{"echo", `{"n":" 2","b":"True","s":7}`, `{"n":2,"b":true,"s":"7"}`},
		{"echo", `{"n":2.0,"list":"a","rows":"[{\"x\":\"1.5\"}]"}`, `{"n":2,"list":["a"],"rows":[{"x":1.5}]}`},
		{"echo", `{"n":"2.5","b":"yes","s":"7","either":"1","list":"['a']","other":"1"}`, ""},
		{"echo", `{"n":12345678901234567890,"s":"{}"}`, ""},
		{"echo", `{"n":"","b":"None","s":""}`, `{"s":""}`},
		{"echo", `{"s":["bash","-lc","make"]}`, `{"s":"make"}`},
		{"echo", `{"s":["make","-c","all"]}`, ""},
		{"write", `{"path":"f","content":"a\na\nb\n"}`, "wrote 6 bytes to f"},
		{"edit", `{"path":"f","old":"a","new":1,"replace_all":"true"}`, "edited f in 2 places"},
		{"read", `{"path":"f","start_line":"2","limit":"1"}`, "2\t1\n[more follows"},
		{"read", `{"path":"f","limit":"all"}`, `"limit" cannot be this string`},
	} {
		want := c[2]
		if want == "" {
			want = c[1]
		}
		if got := b.call(c[0], c[1]); !strings.Contains(got, want) {
			t.Errorf("%s %s: got %q, want %q", c[0], c[1], got, want)
		}
	}
}
