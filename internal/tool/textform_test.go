package tool_test

import (
	"encoding/json"
	"os"
	"testing"

	"pawl/internal/testenv"
)

func TestWriteKeepsTheFormOfAFile(t *testing.T) {
	t.Parallel()
	b := newToolbox(t, "")
	for _, c := range []struct{ old, content, want string }{
		{"\uFEFFa\r\nb\r\n", "a\nc\nd", "\uFEFFa\r\nc\r\nd"},
		{"\uFEFFa\r\n", "\uFEFFb\r\n", "\uFEFFb\r\n"},
		{"a\n", "b\r\n", "b\n"},
		{"a\r\nb\nc\r\n", "a\nb\nnew\nc\n", "a\r\nb\nnew\r\nc\r\n"},
		{"a\n", "on\r\npurpose\n", "on\r\npurpose\n"},
		{"no ending", "a\r\n", "a\r\n"},
		{"\xff\xfea\x00\r\x00\n\x00", "b\n", "\xff\xfeb\x00\r\x00\n\x00"},
		{"\xfe\xff\x00a", "b", "\xfe\xff\x00b"},
		{"\x00\r\n", "text\n", "text\n"},
	} {
		testenv.Must(t, os.WriteFile(b.dir+"/f", []byte(c.old), 0o600))
		input, _ := json.Marshal(map[string]string{"path": "f", "content": c.content})
		output := b.call("write", string(input))
		if got, _ := os.ReadFile(b.dir + "/f"); string(got) != c.want {
			t.Errorf("writing %q over %q gives %q, want %q: %s", c.content, c.old, got, c.want, output)
		}
	}
}

func TestEditKeepsTheEncodingOfAFile(t *testing.T) {
	t.Parallel()
	b := newToolbox(t, "")
	for _, c := range []struct{ content, old, want string }{
		{"\uFEFFa\r\n", "\uFEFFa", "\uFEFFb\r\n"},
		{"\xff\xfea\x00\r\x00\n\x00", "a", "\xff\xfeb\x00\r\x00\n\x00"},
		{"\xff\xfea\x00\x00\xd8", "a", "\xff\xfea\x00\x00\xd8"}, // Half of a surrogate pair would be lost.
	} {
		if output, got := b.edit(t, c.content, c.old, "b"); got != c.want {
			t.Errorf("editing %q gives %q, want %q: %s", c.content, got, c.want, output)
		}
	}
}
