package todos

import (
	"testing"

	"pawl/internal/git"
)

func TestComments(t *testing.T) {
	for want, lines := range map[int][]string{
		1: {"b = 1# TODO", "def f():# TODO", "case 1:// TODO", `x = "a"// TODO`, `# see "foo" TODO`, "# `x` is wrong, FIXME", "-- HACK", " * @TODO", "  TODO: in a docstring", "fn f<'a>() { // XXX", "; TODO"},
		0: {"mktemp --tmpdir foo.XXX", "i--; print(XXX)", "100 % XXX", `s = "use # TODO in strings"`, "get(https://example.com/#TODO)", "context.TODO()", "// TODOS"},
	} {
		for _, line := range lines {
			if got := (Sorter{}).read([]git.Line{{Path: "a", Text: line}}, nil); len(got) != want {
				t.Errorf("%s: got %v", line, got)
			}
		}
	}
}
