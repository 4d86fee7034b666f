package journal

import (
	"cmp"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"pawl/internal/run"
)

// State is what a run's events say about its progress. The zero State is that of a run without events.
//
// A State may be copied: [State.Apply] replaces the maps and slices that it changes, so a copy stays as it was.
type State struct {
	// DecidedEnd is how the run will end. It is set only while the delivery is outstanding.
	DecidedEnd run.Ended
	// OmittedChanges says why each part of a pattern's change was left out.
	OmittedChanges map[string]string
	// FollowUp is the text of the user's last follow-up request.
	FollowUp string
	// UserIntervened is true if the user has stepped into this run, or into the run that it was rewound from.
	UserIntervened bool
	Plan           PlanState
	// Commits holds the recorded commits, by the digest of their inputs.
	Commits map[string]run.Commit
	// Attempt is the attempt that this state is about. It is zero for a run that has kept none.
	Attempt AttemptState
	// Stack is zero unless the run is an epic whose features are done.
	Stack run.Stacked

	lastEnding run.Ending
	tasks      map[string]*TaskState
}

// PlanState is what the finished tasks of a plan have achieved. A later task cannot undo it.
type PlanState struct {
	// LastCommit is the commit of the last finished task.
	LastCommit run.Commit
	// PassingGates are the gates that finished tasks have added. Every later task must keep them green.
	PassingGates []run.Gate
	// ApprovedTests are the edits to tests that the user has approved for those tasks.
	ApprovedTests []run.ApprovedTests
	// RedGates are the run's gates that the last finished item of a checklist has left red.
	RedGates []run.Gate
	// UserMessages holds all that the user has said to the plan's tasks, oldest first.
	UserMessages []string
}

// Task returns the state of a task. The stages before and after the work belong to the main task,
// so an empty name also stands for that task.
func (s State) Task(name string) TaskState {
	if task := s.tasks[cmp.Or(name, run.MainTask)]; task != nil {
		return *task
	}
	return TaskState{Heads: make([]run.Commit, 1)}
}

// Main returns the state of the main task.
func (s State) Main() TaskState { return s.Task(run.MainTask) }

// Tasks returns the name and the state of every task that has an event, in no particular order.
func (s State) Tasks() iter.Seq2[string, TaskState] {
	return func(yield func(string, TaskState) bool) {
		for name, task := range s.tasks {
			if !yield(name, *task) {
				return
			}
		}
	}
}

// InPlan reports whether a task of a plan has started and not yet ended.
func (s State) InPlan() bool {
	for _, task := range s.tasks {
		if task.IsOpened() && task.Opened.Agent == "" && !task.IsClosed() {
			return true
		}
	}
	return false
}

// IsApart reports whether a task works apart, or is the subagent of one that does.
func (s State) IsApart(name string) bool {
	return s.Task(name).WorksApart() || strings.Contains(name, "/") && s.IsApart(path.Dir(name))
}

// UsageExcept returns the tokens and the time that all tasks but one have used.
func (s State) UsageExcept(name string) (used run.Usage) {
	for other, task := range s.tasks {
		if other != name {
			used.Tokens += task.Used.Tokens
			used.WorkTime += task.Used.WorkTime
		}
	}
	return used
}

// Apply updates the state with the run's next event.
func (s *State) Apply(event run.Event) {
	task := s.Task(event.Task)
	task.apply(event)
	s.tasks = with(s.tasks, cmp.Or(event.Task, run.MainTask), &task)

	switch data := event.Data.(type) {
	case run.Applied:
		s.OmittedChanges = data.Omitted
	case run.TaskClosed:
		if data.Outcome == run.Done && task.Opened.Agent == "" {
			s.Plan.LastCommit = cmp.Or(data.Head, s.Plan.LastCommit)
			s.Plan.PassingGates = slices.Concat(s.Plan.PassingGates, data.PassingGates)
			s.Plan.ApprovedTests = slices.Concat(s.Plan.ApprovedTests, task.Opened.ApprovedTests)
			if path.Dir(event.Task) == run.MainTask {
				s.Plan.RedGates = data.RedGates
			}
		}
	case run.Stacked:
		s.Stack = data
		s.Plan = PlanState{LastCommit: data.Commit, PassingGates: data.Gates, ApprovedTests: data.ApprovedTests}
	case run.AttemptOpened:
		s.Attempt.Opened = data
	case run.AttemptClosed:
		s.Attempt.Closed = data
	case run.AttemptKept:
		s.Attempt.IsKept = true
	case run.EndDecided:
		s.DecidedEnd = data.Ended
	case run.Committed:
		s.Commits = with(s.Commits, data.Inputs, data.Commit)
	case run.Delivered:
		s.DecidedEnd = run.Ended{}
	case run.Rewound:
		s.DecidedEnd = run.Ended{}
		s.resetLimit(run.HaltTokens)
		s.resetLimit(run.HaltTime)
	case run.Intervened:
		s.DecidedEnd, s.UserIntervened = run.Ended{}, true
		s.intervene(data)
	case run.Ended:
		s.lastEnding = data.Ending
		s.resetLimit(data.Ending)
	}
}

func (s *State) intervene(user run.Intervened) {
	switch user.Action {
	case run.FollowUp:
		s.FollowUp, s.Plan = user.Text, PlanState{UserMessages: s.Plan.UserMessages}
	case run.Fix:
		s.Plan.PassingGates = nil // Gates that a model chose do not apply to the user's own fix.
	case run.HintPlan, run.Retry, run.Skip:
		if user.Text != "" {
			s.Plan.UserMessages = append(slices.Clip(s.Plan.UserMessages), user.Text)
		}
		// Another attempt at an earlier task moves the tip. That is safe only while the run waits for the user,
		// because no task is half done then.
		if s.lastEnding == run.WaitQuestion {
			s.updateTasks(func(task *TaskState) {
				if task.IsClosed() && task.Intervention.Action == "" {
					task.Intervention = user
				}
			})
		}
	default:
	}
}

// resetLimit gives the run its token or time limit again after that limit has halted it. All tasks share the limit.
func (s *State) resetLimit(ending run.Ending) {
	switch ending {
	case run.HaltTokens:
		s.updateTasks(func(task *TaskState) { task.Used.Tokens = 0 })
	case run.HaltTime:
		s.updateTasks(func(task *TaskState) { task.Used.WorkTime = 0 })
	}
}

func (s *State) updateTasks(update func(*TaskState)) {
	updated := make(map[string]*TaskState, len(s.tasks))
	for name, task := range s.Tasks() {
		update(&task)
		updated[name] = &task
	}
	s.tasks = updated
}

// with returns a copy of m in which key has the given value.
func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	updated := make(map[K]V, len(m)+1)
	maps.Copy(updated, m)
	updated[key] = value
	return updated
}

// without returns a copy of m from which a key is removed.
func without[K comparable, V any](m map[K]V, key K) map[K]V {
	updated := maps.Clone(m)
	delete(updated, key)
	return updated
}

// Conversation returns the events from which a task's agent rebuilds its conversation.
func Conversation(events []run.Event, task string) (conversation []run.Event) {
	started := task == run.MainTask
	for _, event := range events {
		relevant := event.Task == task
		switch data := event.Data.(type) {
		case run.Admitted:
			relevant = true
		case run.Ended, run.Rewound:
			relevant = started
		case run.Intervened:
			relevant = task == run.MainTask || started && data.Action == run.HintPlan
		}
		started = started || event.Task == task
		if relevant {
			conversation = append(conversation, event)
		}
	}
	return conversation
}
