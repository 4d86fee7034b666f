package scaffold

import (
	"slices"
	"strings"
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
	if notes := strings.Join(first.Offers.Notes, "\n"); !strings.Contains(notes, "deployments included") {
		t.Errorf("there is no warning about the other jobs in %q", notes)
	}
	second, err := Init(t.Context(), session, Request{CI: "gitlab"})
	testenv.Must(t, err)
	if len(second.Written) != 0 || !slices.Equal(second.Kept, []string{".pawl/config.yaml", first.CI}) {
		t.Errorf("the second time, got %+v", second)
	}
}

func TestCronLinesRoundSlotsUpAndIncludeADailyOne(t *testing.T) {
	const loop = "---\npattern: todos\nlevel: L1\nschedule: 2 3,15 * * 1\nbudget: {run: 1}\n---\nSort them.\n"
	schedules := loopSchedules(testenv.Dir(t, map[string]string{
		".pawl/loops/a.md": loop, ".pawl/loops/b.md": strings.Replace(loop, "2 3,15", "30 6", 1),
	}))
	if got := cronLines(schedules, time.Now()); !slices.Equal(got, []string{"5 3,15 * * *", "30 6 * * 1"}) {
		t.Errorf("got %q", got)
	}
}

func TestTheGitLabJobJoinsAStageThatExists(t *testing.T) {
	for pipeline, want := range map[string]struct {
		stage   string
		certain bool
	}{
		"a: {script: make}":                                   {"test", true},
		"stages: [build, test]":                               {"test", true},
		"stages:\r\n- .pre\r\n- lint it\r\n- ship\r\n":        {"lint it", true},
		"\ufeffstages: [ship]":                                {"ship", true},
		"stages: [ship]\na: {script: !reference [b, script]}": {"ship", true},
		"include: other.yml":                                  {"test", false},
		"stages: [":                                           {"test", false},
	} {
		stage, certain := gitlabStage(testenv.Dir(t, map[string]string{gitlabPipeline: pipeline}))
		if stage != want.stage || certain != want.certain {
			t.Errorf("%q: got %q, %t", pipeline, stage, certain)
		}
	}
}
