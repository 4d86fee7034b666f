package service

import (
	"errors"
	"log/slog"
	"os"
	"testing"
	"time"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/served"
	"pawl/internal/testenv"
)

func TestWhichRunsAreResumed(t *testing.T) {
	now := time.Now()
	repo := served.Repo{Loops: []served.Loop{
		{Loop: config.Loop{Name: "valid"}},
		{Loop: config.Loop{Name: "broken"}, Err: errors.New("broken")},
	}}
	waitUntil := func(at time.Time) func(*run.Run) {
		return func(r *run.Run) {
			r.Ending = run.WaitQuota
			r.Involuntary = false
			r.ResumeAt = at
		}
	}
	for name, c := range map[string]struct {
		change func(*run.Run)
		want   bool
	}{
		"crashed":             {func(*run.Run) {}, true},
		"crashed goal":        {func(r *run.Run) { r.Kind, r.Loop = run.KindGoal, "" }, true},
		"crashed question":    {func(r *run.Run) { r.Kind, r.Loop = run.KindAsk, "" }, false},
		"stopped by the user": {func(r *run.Run) { r.Involuntary = false }, false},
		"resumed too often":   {func(r *run.Run) { r.Resumes = runlog.MaxResumes }, false},
		"loop is broken":      {func(r *run.Run) { r.Loop = "broken" }, false},
		"loop was removed":    {func(r *run.Run) { r.Loop = "removed" }, false},
		"quota is back":       {waitUntil(now.Add(-time.Minute)), true},
		"quota is not back":   {waitUntil(now.Add(time.Minute)), false},
	} {
		r := run.Run{Kind: run.KindLoop, Loop: "valid", Ending: run.Interruption, Involuntary: true}
		c.change(&r)
		duty := Duty{Kind: DutyResume, Owner: repo.Owner(r.Loop)}
		if got := isResumeDue(r, now) && duty.AppliesTo(repo); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

func TestPullRequestsAreCheckedLessOftenOverTime(t *testing.T) {
	now := time.Now()
	for age, want := range map[time.Duration]time.Duration{
		0:               2 * time.Minute,
		time.Hour:       15 * time.Minute,
		100 * time.Hour: 6 * time.Hour,
	} {
		if got := pullCheckDelay(run.Proposal{Pushed: now.Add(-age)}, now); got != want {
			t.Errorf("after %s, got %s, want %s", age, got, want)
		}
	}
}

// newService serves a repository that has two daily loops, which have no work and so call no model.
func newService(t *testing.T) (*Service, served.Repo) {
	t.Helper()
	const loop = "---\npattern: todos\nlevel: L1\nschedule: 0 3 * * *\nbudget: {run: 1}\n---\nSort them.\n"
	dir := testenv.Repo(t, map[string]string{".pawl/loops/a.md": loop, ".pawl/loops/b.md": loop})
	pawlHome := testenv.Dir(t, nil)
	session, err := home.NewSession(dir, append(testenv.Env(), "HOME="+pawlHome, "PAWL_HOME="+pawlHome), nil)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, session.Close()) })
	s, err := New(t.Context(), session, Options{Dirs: []string{"."}, Parallel: 1, Log: slog.New(slog.DiscardHandler)})
	testenv.Must(t, err)
	t.Cleanup(s.Close)
	return s, s.Repos.All()[0]
}

func TestOnceRunsEachDueLoopOnce(t *testing.T) {
	t.Parallel()
	s, repo := newService(t)
	if runs := s.Once(); len(runs) != 2 || s.HasBlockedLoop(t.Context()) {
		t.Fatalf("got the runs %+v of the loops %+v", runs, repo.Loops)
	}
	if runs := s.Once(); len(runs) != 0 {
		t.Errorf("the second time, got the runs %+v", runs)
	}
	details, err := s.Dashboard.Loop(t.Context(), repo.Name, "a")
	if err != nil || len(details.Runs) != 1 || len(details.Slots) != 1 || details.Slots[0].Run != details.Runs[0].ID {
		t.Errorf("the dashboard shows %+v, %v", details, err)
	}
}

func TestOnlyASlotThatCouldNotStartBlocksItsLoop(t *testing.T) {
	t.Parallel()
	s, repo := newService(t)
	for _, c := range []struct {
		slot run.Slot
		want string
	}{
		{run.Slot{State: run.SlotMissed, Detail: "asleep"}, ""},
		{run.Slot{State: run.SlotSkipped, Cause: run.SlotBusy, Detail: "busy"}, ""},
		{run.Slot{State: run.SlotSkipped, Detail: "no key"}, "no key"},
	} {
		s.timetable.alerts.slotPassed(repo.Owner("a"), c.slot)
		if loop, err := s.Dashboard.Loop(t.Context(), repo.Name, "a"); err != nil || loop.Error != c.want {
			t.Errorf("after %+v, the loop's error is %q, %v, want %q", c.slot, loop.Error, err, c.want)
		}
	}
	overview, err := s.Dashboard.Overview(t.Context())
	if err != nil || len(overview.Needs) != 1 || overview.Needs[0].Text != "no key" {
		t.Errorf("the overview has the needs %+v, %v", overview.Needs, err)
	}

	// The user may have fixed the cause by changing their configuration.
	file := s.Dashboard.Home.ConfigFile()
	testenv.Must(t, os.WriteFile(file, nil, 0o600))
	testenv.Must(t, os.Chtimes(file, time.Time{}, time.Now().Add(time.Second)))
	if overview, err := s.Dashboard.Overview(t.Context()); err != nil || len(overview.Needs) != 0 {
		t.Errorf("after a change, the overview has the needs %+v, %v", overview.Needs, err)
	}
}

func TestACapIsSharedByTheSlotsThatItCovers(t *testing.T) {
	t.Parallel()
	s, repo := newService(t)
	now := time.Date(2026, time.June, 10, 12, 0, 0, 0, time.UTC)
	for scope, want := range map[run.Scope]run.Money{run.ScopeLoop: 2 * run.Dollar, run.ScopeRepo: run.Dollar} {
		c := run.Cap{Scope: scope, Period: run.PerMonth, Amount: 60 * run.Dollar}
		if got := slotShare(c, repo.Owner("a"), s.Repos.All(), now); got != want {
			t.Errorf("the share of %s is %s, want %s", c, got, want)
		}
	}
}
