package web

import (
	"strings"
	"testing"

	"pawl/internal/run"
)

func TestTheProgressBar(t *testing.T) {
	for _, c := range []struct {
		outcome run.Outcome
		level   run.Level
		started []run.Stage
		want    string
	}{
		{run.Running, run.L1, nil, "admit scan prepare work inspect deliver"},
		{run.Running, run.L2, []run.Stage{"repair"}, "admit scan prepare work inspect verify repair:now deliver"},
		{run.Failed, run.L1, []run.Stage{"judge", "deliver"}, "admit scan prepare work inspect judge:past deliver"},
		{run.Done, run.L1, []run.Stage{"deliver"}, "admit scan prepare work inspect deliver:past"},
	} {
		record := testRecord(run.Ending{Outcome: c.outcome})
		record.Level = c.level
		for _, stage := range c.started {
			record.Events = append(record.Events, testEvent(run.MainTask, run.StageStarted{Stage: stage}))
		}
		// The stages of other tasks do not count.
		record.Events = append(record.Events, testEvent("main/a", run.StageStarted{Stage: run.StageVerify}))
		var segments []string
		for _, segment := range progressOf(record) {
			segments = append(segments, strings.TrimSuffix(string(segment.Stage)+":"+string(segment.State), ":"))
		}
		if got := strings.Join(segments, " "); got != c.want {
			t.Errorf("%s after %s: got %q, want %q", c.outcome, c.started, got, c.want)
		}
	}
}
