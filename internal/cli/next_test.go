package cli

import (
	"strings"
	"testing"
	"time"

	"pawl/internal/run"
)

func TestNextSteps(t *testing.T) {
	var (
		done   = run.Ending{Outcome: run.Done}
		failed = run.Ending{Outcome: run.Failed}
		dirty  run.Spec
	)
	dirty.Base.Commit = "aaa"
	dirty.Base.Head = "bbb"
	for _, test := range []struct {
		name string
		run  run.Run
		spec run.Spec
		want string
	}{
		{name: "answered question", run: run.Run{Ending: done, Kind: run.KindAsk}},
		{
			name: "delivered goal",
			run:  run.Run{Ending: done, Kind: run.KindGoal, Branch: "b"},
			want: `git show b; git merge b; pawl answer ID "TEXT"`,
		},
		{
			name: "delivered and pruned",
			run:  run.Run{Ending: done, Kind: run.KindGoal, Branch: "b", Pruned: true},
			want: "git show b; git merge b",
		},
		{
			name: "delivered plan",
			run:  run.Run{Ending: done, Branch: "b", Base: "aaa"},
			spec: run.Spec{Strategy: run.Plan},
			want: "git log -p aaa..b; git merge b",
		},
		{
			name: "delivered on top of uncommitted changes",
			run:  run.Run{Ending: done, Branch: "b", Base: "aaa"},
			spec: dirty,
			want: "git show b; pawl show ID --diff | git apply",
		},
		{
			name: "follow-up on top of uncommitted changes",
			run:  run.Run{Ending: done, Branch: "b", Base: "ccc"},
			spec: dirty,
			want: "git diff aaa b; git diff --binary aaa b | git apply",
		},
		{name: "pull request", run: run.Run{Ending: done, Branch: "b", URL: "u"}, spec: run.Spec{OpensPullRequest: true}},
		{name: "saved spec", run: run.Run{Ending: done, File: "s.md"}, want: "pawl goal --spec s.md"},
		{
			name: "failed change",
			run:  run.Run{Ending: failed, Level: run.L2, Checkpoint: "ccc"},
			want: `pawl show ID --diff; pawl answer ID "HINT"; pawl fix ID`,
		},
		{name: "failed report", run: run.Run{Ending: failed, Level: run.L1}, want: `pawl answer ID "HINT"`},
		{name: "failed and pruned", run: run.Run{Ending: failed, Checkpoint: "ccc", Pruned: true}},
		{name: "rejected spec", run: run.Run{Ending: failed, Kind: run.KindInterview}},
		{name: "halted calibration", run: run.Run{Ending: run.HaltBudget, Kind: run.KindCalibrate}},
		{name: "interview", run: run.Run{Ending: run.WaitQuestion, Kind: run.KindInterview}, want: "pawl grill --resume ID"},
		{name: "question", run: run.Run{Ending: run.WaitQuestion}, want: `pawl answer ID "TEXT"`},
		{
			name: "plan",
			run:  run.Run{Ending: run.WaitApproval},
			want: `pawl approve ID; pawl answer ID "TEXT"; pawl reject ID`,
		},
		{
			name: "stuck tasks",
			run:  run.Run{Ending: run.WaitQuestion, QuestionKind: run.QuestionTasks},
			want: `pawl answer ID "HINT"; pawl approve ID; pawl reject ID; pawl fix ID`,
		},
		{
			name: "edited tests",
			run:  run.Run{Ending: run.WaitTestsChanged},
			want: `pawl approve ID; pawl reject ID; pawl answer ID "HINT"`,
		},
		{name: "quota", run: run.Run{Ending: run.WaitQuota}, want: "pawl resume ID"},
		{name: "violation", run: run.Run{Ending: run.Ending{Outcome: run.Violation}}, want: `pawl rewind ID STEP "HINT"`},
		{name: "unchanged", run: run.Run{Ending: run.SkipUnchanged, Loop: "l"}, want: "pawl runs l; pawl run l --force"},
		{name: "dry run", run: run.Run{Ending: run.SkipDryRun, Loop: "l"}, want: "pawl run l"},
		{name: "sandbox error", run: run.Run{Ending: run.ErrorSandbox}, want: "pawl resume ID; pawl doctor"},
		{name: "forge error", run: run.Run{Ending: run.ErrorForge}, want: "pawl resume ID"},
		{name: "run's cap", run: run.Run{Ending: run.HaltBudget}, want: "pawl resume ID --budget USD"},
		{name: "period's cap", run: run.Run{Ending: run.HaltBudget, ResumeAt: time.Now()}, want: "pawl resume ID"},
		{name: "interrupted", run: run.Run{Ending: run.Ending{Outcome: run.Interrupted}}, want: "pawl resume ID"},
		{name: "live", run: run.Run{Ending: run.Ending{Outcome: run.Running}}, want: "pawl show ID --follow; pawl stop ID"},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.run.ID = "ID"
			var commands []string
			for _, step := range nextSteps(test.run, test.spec) {
				commands = append(commands, step.command)
			}
			if got := strings.Join(commands, "; "); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
