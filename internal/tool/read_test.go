package tool_test

import (
	"testing"

	"pawl/internal/testenv"
	"pawl/internal/tool"
)

func TestReadShowsUTF16AsText(t *testing.T) {
	dir := testenv.Dir(t, map[string]string{"f": "\xff\xfea\x00\n\x00\xe9\x00"})
	b := toolbox{tool.New(checkout{}, dir, 3000, tool.Basic(false)), dir}
	if got := b.call("read", `{"path":"f"}`); got != "1\ta\n2\té" {
		t.Errorf("got %q", got)
	}
}
