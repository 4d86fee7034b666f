package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/config"
	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/runner"
)

// Continuation asks for a run that has ended to go on.
type Continuation struct {
	Run  run.ID
	Move Move
	// Text is an answer, the hint of a rewind, or the revision of a fix.
	Text string
	// Step is where a rewind goes back to.
	Step int
	Overrides
	Code Code
}

// Move is a way to go on with a run. Its value is the name of its command.
type Move string

// The moves.
const (
	Resume  Move = "resume"
	Rewind  Move = "rewind"
	Answer  Move = "answer"
	Approve Move = "approve"
	Reject  Move = "reject"
	Fix     Move = "fix"
)

// Continue goes on with a run. An error means that the run is as it was, or that the ledger failed.
func (a *App) Continue(ctx context.Context, c Continuation, watch Watcher) (run.Run, error) {
	record, err := a.whole(ctx, c.Run)
	if err != nil {
		return run.Run{}, err
	}
	if record.Kind == run.KindCalibrate {
		return run.Run{}, errors.New("a calibration does not go on: run `pawl calibrate` again")
	}
	if c.Move == Resume && record.Outcome == run.Done {
		return record.Run, nil // Whoever resumes after a crash cannot know that it came too late to matter.
	}
	job := runner.Job{Resume: record.ID, Past: record.Events}
	if c.Move == Rewind {
		if job.Past, err = rewound(record, c.Step); err != nil {
			return run.Run{}, err
		}
		job.Resume, job.Then = "", []run.Fact{run.Rewound{From: record.ID, Step: c.Step}}
	}
	person, err := c.intervention(Record{Run: record.Run, Events: job.Past})
	if err != nil {
		return run.Run{}, err
	}
	if address, err := a.addressOf(ctx, record.Repo); err != nil {
		return run.Run{}, MachineError{err}
	} else if address != "" && record.Kind == run.KindLoop && c.Move != Rewind && c.Move != Fix {
		return a.handOver(ctx, address, record, c, watch)
	} else if err := a.restore(ctx, record); err != nil {
		return run.Run{}, err
	}
	job.Spec = specOf(job.Past)
	d, err := a.declarationsOf(ctx, &job.Spec)
	if err != nil {
		return run.Run{}, err
	}
	if err := c.Code.give(&job); err != nil {
		return run.Run{}, err
	}
	d.refreshCaps(&job.Spec)
	job.Spec.Model = cmp.Or(job.Spec.Model, d.repoConfig.Model, d.userConfig.Model) // A run that had none may have one now.
	c.Overrides.apply(&job.Spec)
	if err := a.chooseAgent(d.userConfig, &job.Spec, c.Model != ""); err != nil {
		return run.Run{}, err
	}
	if person.Commit, err = a.personsCommit(ctx, d.repo, &job.Spec, record, person); err != nil {
		return run.Run{}, err
	}
	if person.Action != "" {
		job.Then = append(job.Then, person)
	}
	if err := a.equip(ctx, d, &job); err != nil {
		if _, missing := errors.AsType[MissingKeyError](err); !missing || (!person.Action.NeedsNoModel() || person.Action != run.Reject && len(job.Spec.Evals) > 0) && (c.Move != Resume || !record.OnlyDelivers()) {
			return run.Run{}, err
		}
	}
	return a.start(ctx, job, watch)
}

// whole returns a run that has all it needs to go on.
func (a *App) whole(ctx context.Context, id run.ID) (Record, error) {
	record, err := a.Show(ctx, id)
	if err == nil && record.Pruned {
		err = prunedError(record.Run)
	}
	return record, err
}

func prunedError(r run.Run) error {
	return fmt.Errorf("run %s is past its retention, so only its summary and its cost are kept", r.ID)
}

// specOf returns the spec as it was last admitted.
func specOf(events []run.Event) (spec run.Spec) {
	for _, event := range events {
		if admitted, ok := event.Fact.(run.Admitted); ok {
			spec = admitted.Spec
		}
	}
	return spec
}

// What a move means for a plan or a spec that waits for approval, and for the tasks of a plan that wait.
var (
	reviews   = map[Move]run.Action{Approve: run.Accept, Reject: run.Decline, Answer: run.Revise}
	decisions = map[Move]run.Action{Approve: run.Retry, Reject: run.Skip}
)

// intervention says what a move means for a run as it stands, or why it does not fit.
func (c Continuation) intervention(r Record) (run.Intervened, error) {
	text := strings.TrimSpace(c.Text)
	unfinished := r.Outcome == run.Halted || r.Outcome == run.Interrupted || r.Outcome == run.Errored || r.Ending == run.WaitQuota
	decidable := r.Ending == run.WaitTestsChanged
	switch move := c.Move; {
	case move == Rewind && text == "", move == Resume && unfinished:
		return run.Intervened{}, nil
	case move == Answer && text == "":
		return run.Intervened{}, errors.New("the answer is empty")
	case move == Rewind && r.inPlan(), move == Answer && r.inPlan() && (unfinished || r.Ending == run.WaitQuestion):
		return run.Intervened{Action: run.Steer, Text: text}, nil
	case move == Rewind:
		return run.Intervened{Action: run.Answer, Text: text}, nil
	case move == Answer && (r.Ending == run.WaitApproval || r.Outcome == run.Failed) && !r.hasConversation() && specOf(r.Events).Plan != nil:
		return run.Intervened{}, errors.New("this plan is your own checklist: to change it, edit the file, and start another run")
	case r.Ending == run.WaitApproval && reviews[move] != "":
		return run.Intervened{Action: reviews[move], Text: text}, nil
	case r.Ending == run.WaitQuestion && r.inPlan() && decisions[move] != "":
		return run.Intervened{Action: decisions[move]}, nil
	case r.Kind == run.KindGrill && move == Answer && (r.Outcome == run.Done || r.Outcome == run.Failed):
		return run.Intervened{}, errors.New("the interview is over: edit its spec, or start another with `pawl grill`")
	case move == Answer && (r.Outcome == run.Failed || decidable || unfinished && r.inPersonsHands()):
		return run.Intervened{Action: run.Hint, Text: text}, nil
	case move == Answer && (r.Ending == run.WaitQuestion || unfinished && r.hasConversation()):
		return run.Intervened{Action: run.Answer, Text: text}, nil
	case move == Answer && r.Outcome == run.Done && r.Kind != run.KindLoop:
		return run.Intervened{Action: run.FollowUp, Text: text}, nil
	case (move == Approve || move == Reject) && decidable:
		return run.Intervened{Action: run.Action(move)}, nil
	case move == Approve && r.Ending == run.WaitQuestion:
		return run.Intervened{Action: run.Answer, Text: "Yes. Go ahead."}, nil
	case move == Reject && r.Ending == run.WaitQuestion:
		return run.Intervened{Action: run.Answer, Text: "No. Do not do that."}, nil
	case move == Fix && fixable(r):
		return run.Intervened{Action: run.Fix, Text: text}, nil
	}
	return run.Intervened{}, fmt.Errorf("`%s` does not apply to run %s, which is %s: `pawl show %[2]s` says what does", c.Move, r.ID, r.Ending)
}

// Allows reports whether a move fits the run as it stands.
func (r Record) Allows(move Move) bool {
	_, err := Continuation{Move: move, Text: "words"}.intervention(r)
	return err == nil && !r.Pruned && r.Outcome != run.Running && r.Kind != run.KindCalibrate && (move != Rewind || r.hasConversation())
}

func fixable(r Record) bool {
	return r.Level.Writes() && (r.hasConversation() || r.Checkpoint != "") && !slices.Contains([]run.Outcome{run.Running, run.Done, run.Violation}, r.Outcome)
}

func (r Record) hasConversation() bool {
	return slices.ContainsFunc(r.Events, func(event run.Event) bool { return event.Kind == run.RoundBegan{}.Kind() })
}

// inPlan reports whether the run stands within its plan, so that words are for the tasks of that.
func (r Record) inPlan() bool {
	for _, event := range slices.Backward(r.Events) {
		switch f := event.Fact.(type) {
		case run.Planned:
			return true
		case run.Intervened:
			if f.Action == run.Fix || f.Action == run.Hint {
				return false
			}
		case run.Stepped, run.RoundBegan:
			if !event.Subtask() {
				return false
			}
		}
	}
	return false
}

// inPersonsHands reports whether the run's last attempt is a person's decision or fix, which no agent would read an answer in.
func (r Record) inPersonsHands() bool {
	for _, event := range slices.Backward(r.Events) {
		if person, ok := event.Fact.(run.Intervened); ok {
			return person.Action.NeedsNoModel()
		}
	}
	return false
}

// rewound returns a run's events up to the end of a step, for a new run to start with.
func rewound(record Record, step int) ([]run.Event, error) {
	end, last, task, midRound := -1, 0, "", false
	var outside bool
	// Steps count through the whole run. One that has handed work over is left before its tools, as later steps lie within it.
	for i, event := range record.Events {
		switch f := event.Fact.(type) {
		case run.RoundBegan:
			if outside = f.Program != ""; step == 0 && end < 0 {
				end = i
			}
		case run.Replied:
			if last++; last == step {
				end, task, midRound = i, event.Task, outside
			}
		case run.Stepped:
			if last == step && event.Task == task {
				end, midRound = i, midRound && f.Exit == ""
			}
		}
	}
	if end < 0 {
		return nil, fmt.Errorf("run %s has no step %d: its last is %d", record.ID, step, last)
	} else if midRound {
		return nil, fmt.Errorf("step %d is within a round of an outside agent, whose files are saved only as that ends: choose the last step of a round, or 0", step)
	}
	// The new run has a branch of its own.
	return slices.DeleteFunc(slices.Clone(record.Events[:end+1]), func(event run.Event) bool { return event.Kind == run.Delivered{}.Kind() }), nil
}

// declarationsOf finds a run's repository: where the run began or, if it is no longer there, here.
func (a *App) declarationsOf(ctx context.Context, spec *run.Spec) (declarations, error) {
	dirs := []string{spec.Root, a.dir}
	if a.fleet != nil {
		// Where it began may be another machine's folder.
		dirs = []string{a.dir, a.cloneDir(spec.Repo), spec.Root}
	}
	for _, dir := range dirs {
		if repo, err := git.Open(ctx, dir, a.env.List()); err == nil && (repo.Key == spec.Repo || repo.Root == spec.Root) {
			a.repo, a.forge, spec.Root = repo, nil, repo.Root // Connecting is also what gives a repository its token.
			d, err := a.declarations(ctx)
			return d, cmp.Or(err, a.use(ctx, spec.Repo))
		}
	}
	return declarations{}, fmt.Errorf("the run's repository is no longer at %s: give this command in a clone of %s", spec.Root, spec.Repo)
}

// refreshCaps takes the caps as they are declared now, so that raising one lets a halted run go on. The run's own stays.
func (d declarations) refreshCaps(spec *run.Spec) {
	own := run.Budget{}
	for _, c := range spec.Caps {
		if c.Scope == run.ScopeLoop {
			own[c.Period] = c.Amount
		}
	}
	if loop, err := config.LoadLoop(d.root, spec.Loop); err == nil {
		loop.Budget[run.PerRun] = own[run.PerRun]
		own = loop.Budget
	}
	spec.Caps = d.caps(own)
}
