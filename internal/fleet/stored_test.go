package fleet

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"pawl/internal/intervention"
	"pawl/internal/job"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

func TestAStoredCommandKeepsItsJSONNames(t *testing.T) {
	const stored = `{"Move":"answer","Text":"Yes.","Model":"a/b","Effort":"low","Budget":2,"After":7,"Refusal":"no"}`
	l := testenv.Ledger(t, time.Now)
	r := run.Run{ID: "r", Repo: "repo", Loop: "loop"}
	testenv.Must(t, l.SetMemo(t.Context(), ledger.RepoLoop{Repo: "repo", Loop: "loop"}, "order r", stored))
	got, err := readCommand(t.Context(), l, r)
	want := Command{
		Name:      intervention.Answer,
		Text:      "Yes.",
		Overrides: job.Overrides{Model: "a/b", Effort: "low", Budget: new(2 * run.Dollar)},
		After:     7,
		Refusal:   "no",
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestAppendURL(t *testing.T) {
	list := []string{"https://git.example.com/dev/shop.git"}
	const refused = 0
	for remote, wantLength := range map[string]int{
		"https://git.example.com/dev/shop":          1,
		"https://git.example.com/dev/blog.git":      2,
		"ssh://git@git.example.com/dev/blog":        2,
		"/srv/blog":                                 2,
		"https://token@git.example.com/dev/blog":    refused,
		"ssh://git:secret@git.example.com/dev/blog": refused,
		"ext::command":                              refused,
		"-option":                                   refused,
		"relative/path":                             refused,
	} {
		got, err := appendURL(slices.Clone(list), remote)
		if len(got) != wantLength || (err != nil) != (wantLength == refused) {
			t.Errorf("%s: got %q, %v", remote, got, err)
		}
	}
}
