package scaffold

import (
	"slices"
	"testing"
	"time"

	"pawl/internal/home"
	"pawl/internal/testenv"
)

func TestInitWritesStarterFilesAndKeepsThem(t *testing.T) {
	dir := testenv.Repo(t, map[string]string{".gitlab-ci.yml": "stages: [test]\n"})
	pawlHome := testenv.Dir(t, nil)
	session, err := home.NewSession(dir, append(testenv.Env(), "HOME="+pawlHome, "PAWL_HOME="+pawlHome), nil)
	testenv.Must(t, err)
	defer session.Close()

	first, err := Init(t.Context(), session, Request{CI: "gitlab"})
	testenv.Must(t, err)
	if len(first.Written) != 3 || len(first.Loops) != 1 || first.CI != ".gitlab/ci/pawl.yml" {
		t.Errorf("got %+v, want a configuration, a loop that is no sweep, and a pipeline to include", first)
	}
	second, err := Init(t.Context(), session, Request{CI: "gitlab"})
	testenv.Must(t, err)
	if len(second.Written) != 0 || !slices.Equal(second.Kept, []string{".pawl/config.yaml", first.CI}) {
		t.Errorf("the second time, got %+v", second)
	}
}

func TestCronLinesRoundSlotsUp(t *testing.T) {
	const loop = "---\npattern: todos\nlevel: L1\nschedule: 2 3,15 * * 1\nbudget: {run: 1}\n---\nSort them.\n"
	schedules := loopSchedules(testenv.Dir(t, map[string]string{".pawl/loops/a.md": loop}))
	if got := cronLines(schedules, time.Now()); !slices.Equal(got, []string{"5 3,15 * * 1"}) {
		t.Errorf("got %q", got)
	}
}
