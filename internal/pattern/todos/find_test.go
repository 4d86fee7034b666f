package todos

import (
	"testing"

	"pawl/internal/git"
)

func TestOnlyKeywordsInCommentsCount(t *testing.T) {
	for line, want := range map[string]int{
		"b = 1# TODO":                    1,
		"def f():# TODO":                 1,
		"case 1:// TODO":                 1,
		`x = "a"// TODO`:                 1,
		`# see "foo" TODO`:               1,
		"# `x` is wrong, FIXME":          1,
		"-- HACK":                        1,
		" * @TODO":                       1,
		"  TODO: in a docstring":         1,
		"fn f<'a>() { // XXX":            1,
		"; TODO":                         1,
		"mktemp --tmpdir foo.XXX":        0,
		"i--; print(XXX)":                0,
		"100 % XXX":                      0,
		`s = "use # TODO in strings"`:    0,
		"get(https://example.com/#TODO)": 0,
		"context.TODO()":                 0,
		"// TODOS":                       0,
	} {
		if got := findTodos([]git.Line{{Path: "a", Text: line}}, nil, nil); len(got) != want {
			t.Errorf("%s: got %v, want %d comments", line, got, want)
		}
	}
}

func TestACommentKeepsItsAssessmentWhenItMoves(t *testing.T) {
	before := findTodos([]git.Line{{Path: "a", Number: 1, Text: "// TODO: old"}}, nil, nil)
	before[0].Category, before[0].Why = parseNote("**Bug**: it divides by zero")

	lines := []git.Line{{Path: "b", Number: 7, Text: "/* TODO: old */"}, {Path: "b", Number: 9, Text: "# TODO: new"}}
	after := findTodos(lines, nil, decodeKeys(encodeKeys(before)))
	if want := (assessment{Category: "bug", Why: "it divides by zero"}); after[0].assessment != want {
		t.Errorf("assessment = %+v, want %+v", after[0].assessment, want)
	}
	numberBatch(after)
	if got, want := describeBatch(after), "[1] b:9 (of unknown age): TODO: new"; got != want {
		t.Errorf("the agent gets %q, want %q", got, want)
	}
}

func TestEachBatchIsNewWork(t *testing.T) {
	todos := make([]todo, batchSize+3)
	backlog := numberBatch(todos)
	if backlog != 3 || todos[batchSize-1].Number != batchSize || todos[batchSize].Number != 0 {
		t.Errorf("backlog = %d, want 3 comments left without a number", backlog)
	}
	if digest(todos, backlog) == digest(todos, 0) {
		t.Error("the next batch has the same digest, so the loop would skip it")
	}
}
