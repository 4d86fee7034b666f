package runlog

import (
	"context"
	"testing"
	"time"

	"pawl/internal/run"
)

func TestOnlyAHandedOverGoalAwaitsItsResumeWithoutLimit(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		handedOver, byUser bool
		ago                time.Duration
		resumes            int
		want               bool
	}{
		"just interrupted":     {want: true},
		"long ago":             {ago: time.Hour},
		"handed over long ago": {handedOver: true, ago: time.Hour, want: true},
		"stopped":              {handedOver: true, byUser: true},
		"resumed too often":    {handedOver: true, resumes: MaxResumes},
	} {
		var spec run.Spec
		if c.handedOver {
			spec.HandedOver = new(run.Handover)
		}
		r := Record{
			Run:    run.Run{Kind: run.KindGoal, Involuntary: !c.byUser, Ended: now.Add(-c.ago), Resumes: c.resumes},
			Events: []run.Event{{Data: run.Admitted{Spec: spec}}},
		}
		if got := r.AwaitsResume(now); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestARunIsFollowedToItsRealEnd(t *testing.T) {
	polls := []struct {
		summary run.Ending
		event   run.EventData
	}{
		{run.Ending{Outcome: run.Running}, run.Admitted{}},
		{run.Interruption, run.Ended{Ending: run.Interruption, Involuntary: true}},
		{run.ErrorForge, run.Resumed{}}, // The summary is older than the event.
		{run.Success, run.Ended{Ending: run.Success}},
	}
	watched := 0
	record, err := Follower{
		CatchUp: func(_ context.Context, r *Record) error {
			poll := polls[len(r.Events)]
			r.Ending, r.Events = poll.summary, append(r.Events, run.Event{Data: poll.event})
			return nil
		},
		WillResume: func(r Record) bool { return r.Outcome == run.Interrupted },
	}.Follow(t.Context(), "r", func(run.Run, run.Event) { watched++ })
	if record.Ending != run.Success || watched != len(polls) || err != nil {
		t.Errorf("got %s after %d events: %v", record.Ending, watched, err)
	}
}
