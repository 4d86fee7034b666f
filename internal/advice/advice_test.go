package advice

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pawl/internal/intervention"
	"pawl/internal/run"
	"pawl/internal/runlog"
)

func TestNext(t *testing.T) {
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
		{
			name: "merged pull request",
			run:  run.Run{Ending: done, Kind: run.KindGoal, Branch: "b", URL: "u", ProposalStatus: run.ProposalMerged},
		},
		{name: "saved spec", run: run.Run{Ending: done, File: "s.md"}, want: "pawl goal --spec s.md"},
		{
			name: "failed change",
			run:  run.Run{Ending: failed, Level: run.L2, Checkpoint: "ccc"},
			want: `pawl show ID --diff; pawl answer ID "HINT"; pawl fix ID`,
		},
		{name: "failed report", run: run.Run{Ending: failed, Level: run.L1}, want: `pawl answer ID "HINT"`},
		{name: "failed and pruned", run: run.Run{Ending: failed, Checkpoint: "ccc", Pruned: true}},
		{name: "rejected spec", run: run.Run{Ending: failed, Kind: run.KindInterview}, want: `pawl answer ID "TEXT"`},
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
			run:  run.Run{Ending: run.WaitQuestion, QuestionKind: run.QuestionTasks, Level: run.L2},
			want: `pawl answer ID "HINT"; pawl approve ID; pawl reject ID; pawl fix ID`,
		},
		{
			name: "edited tests",
			run:  run.Run{Ending: run.WaitTestsChanged},
			want: `pawl approve ID; pawl reject ID; pawl answer ID "HINT"`,
		},
		{name: "quota", run: run.Run{Ending: run.WaitQuota}, want: "pawl resume ID"},
		{name: "violation", run: run.Run{Ending: run.ViolatePaths, Steps: 1}, want: `pawl rewind ID STEP "HINT"`},
		{name: "unchanged", run: ofLoop(run.SkipUnchanged), want: "pawl runs l; pawl run l --force"},
		{name: "dry run", run: ofLoop(run.SkipDryRun), want: "pawl run l"},
		{name: "violation without an agent", run: ofLoop(run.ViolateSecret)},
		{name: "failed scan", run: ofLoop(run.ErrorScan), want: "pawl run l"},
		{name: "code in Go", run: run.Run{Ending: run.HaltSteps}, spec: run.Spec{GoTools: []string{"t"}}},
		{
			name: "judge's no",
			run:  run.Run{Ending: run.FailEval, Evals: []run.Verdict{{}}},
			want: `pawl approve ID; pawl answer ID "HINT"`,
		},
		{name: "sandbox error", run: run.Run{Ending: run.ErrorSandbox}, want: "pawl resume ID; pawl doctor"},
		{name: "forge error", run: run.Run{Ending: run.ErrorForge}, want: "pawl resume ID"},
		{name: "run's cap", run: run.Run{Ending: run.HaltBudget}, want: "pawl resume ID --budget USD"},
		{name: "period's cap", run: run.Run{Ending: run.HaltBudget, ResumeAt: time.Now()}, want: "pawl resume ID"},
		{name: "interrupted", run: run.Run{Ending: run.Ending{Outcome: run.Interrupted}}, want: "pawl resume ID"},
		{name: "live", run: run.Run{Ending: run.Ending{Outcome: run.Running}}, want: "pawl show ID --follow; pawl stop ID"},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.run.ID = "ID"
			test.spec.Model = "m"
			if got := commands(Situation{Run: test.run, Spec: test.spec}); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func ofLoop(ending run.Ending) run.Run { return run.Run{Ending: ending, Kind: run.KindLoop, Loop: "l"} }

func commands(s Situation) string {
	var commands []string
	for _, step := range Next(s) {
		commands = append(commands, step.Command)
	}
	return strings.Join(commands, "; ")
}

func TestCommandsWorkFromAnotherDirectoryAndDuringAPause(t *testing.T) {
	s := Situation{Run: ofLoop(run.SkipUnchanged), Place: Place{Dir: "/my shop"}, AllPaused: true, LoopPaused: true}
	const pawl = "pawl -C '/my shop' "
	if got, want := commands(s), "pawl unpause; "+pawl+"unpause l; "+pawl+"runs l; "+pawl+"run l --force"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCommandsInAFleetNeedNoClone(t *testing.T) {
	place := Place{FleetRepo: "host/shop"}
	const pawl = "pawl --repo host/shop "
	skipped := Situation{Run: ofLoop(run.SkipUnchanged), Place: place}
	if got, want := commands(skipped), pawl+"runs l; "+pawl+"run l --force"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	done := Situation{Run: run.Run{ID: "ID", Ending: run.Success, Branch: "b"}, Place: place}
	const want = "pawl show ID --diff; pawl show ID --diff | git apply"
	if got := commands(done); got != want || !slices.Equal(Review(done), Next(done)) {
		t.Errorf("got %q, and %q for a review", got, Review(done))
	}
}

func TestAFleetsAdviceIsAdaptedToAClient(t *testing.T) {
	fetch := Fetch("ID")
	steps := []Step{fetch, {"pawl-fleet show ID --diff | git apply", fetch.Purpose}, {`pawl-fleet answer ID "TEXT"`, ""}}
	want := []Step{{"pawl show ID --diff --server S | git apply", fetch.Purpose}, {`pawl answer ID "TEXT" --server S`, ""}}
	if got := OnServer(steps, "S"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARunWithoutAnAgentIsOfferedNoRepair(t *testing.T) {
	r := run.Run{ID: "ID", Ending: run.FailGate, Level: run.L2}
	if got := commands(Situation{Run: r}); got != "pawl fix ID" {
		t.Errorf("got %q", got)
	}
}

// Every run that is not over must have a way forward, and the run must accept each command that it advises.
func TestEveryAdvisedCommandApplies(t *testing.T) {
	endings := []run.Ending{
		run.FailGate, run.FailEval, run.FailUnproven, run.FailRefusal, run.FailNoChange,
		run.HaltBudget, run.HaltSteps, run.HaltTokens, run.HaltTime, run.HaltStuck, run.HaltTruncated,
		run.ViolateReadOnly, run.ViolateProtected, run.ViolatePaths, run.ViolateSecret,
		run.WaitQuestion, run.WaitApproval, run.WaitQuota, run.WaitTestsChanged, run.WaitUnproven,
		run.ErrorSetup, run.ErrorSandbox, run.ErrorForge, run.ErrorProvider, run.Interruption,
	}
	all := []intervention.Command{
		intervention.Resume, intervention.Rewind, intervention.Answer, intervention.Approve, intervention.Reject,
		intervention.Fix,
	}
	for _, ending := range endings {
		for _, kind := range []run.Kind{run.KindGoal, run.KindLoop, run.KindAsk, run.KindInterview} {
			for _, level := range []run.Level{run.L1, run.L2} {
				record := runlog.Record{
					Run:    run.Run{ID: "ID", Kind: kind, Level: level, Ending: ending, Steps: 1, Evals: []run.Verdict{{}}},
					Events: []run.Event{{Kind: run.RoundStarted{}.Kind(), Data: run.RoundStarted{}}},
				}
				steps := Next(Situation{Run: record.Run, Spec: run.Spec{Model: "m"}})
				if len(steps) == 0 {
					t.Errorf("a %s at %s that is %s has no advice", kind, level, ending)
				}
				for _, step := range steps {
					command := intervention.Command(strings.Fields(step.Command)[1])
					if slices.Contains(all, command) && !command.AppliesTo(record) {
						t.Errorf("a %s at %s that is %s refuses `%s`", kind, level, ending, step.Command)
					}
				}
			}
		}
	}
}
