package query

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"pawl/internal/config"
	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/ledger"
	"pawl/internal/project"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// maxScriptSize is the size of the largest workflow or script that is searched for an agent.
const maxScriptSize = 1 << 20

// LoopStatus is what both the command line and the dashboard show about a loop.
type LoopStatus struct {
	Name string `json:"name"`
	// Error says why the loop cannot run.
	Error   string      `json:"error,omitempty"`
	Pattern run.Pattern `json:"pattern"`
	// Level is the level that the loop declares.
	Level  run.Level  `json:"level"`
	Budget run.Budget `json:"budget_usd"`
	// Spent covers the current day, week and month. It is null for an unmetered loop.
	Spent     run.Budget `json:"spent_usd"`
	Unmetered bool       `json:"unmetered,omitempty"`
	Schedule  string     `json:"schedule"`
	NextRun   time.Time  `json:"next_run,omitzero"`
	// Paused says why the loop is paused, if it is.
	Paused string `json:"paused,omitempty"`
	// Lowered says why the effective level is below the declared level.
	Lowered string `json:"lowered,omitempty"`
}

func newLoopStatus(loop config.Loop, user config.User) LoopStatus {
	return LoopStatus{Name: loop.Name, Unmetered: user.Agents[loop.Agent.Name].Unmetered}
}

func (s *LoopStatus) setDeclaration(loop config.Loop) {
	s.Pattern = loop.Pattern
	s.Level = loop.Level
	s.Budget = loop.Budget
	s.Schedule = loop.Schedule.Text
}

// readLedger fills in the pause, the spend and the next run. The schedule is empty for a loop that has an error.
func (s *LoopStatus) readLedger(
	ctx context.Context, l *ledger.Ledger, owner ledger.RepoLoop, schedule config.Schedule,
) error {
	pause, err := l.PauseStore().Active(ctx, owner)
	if err != nil {
		return err
	}
	if pause != nil {
		s.Paused = pause.Why
	}
	if schedule.Text != "" {
		lastSlot, lastRun, err := l.SlotStore().Last(ctx, owner)
		if err != nil {
			return err
		}
		s.NextRun = nextRun(schedule, cmp.Or(lastSlot, lastRun), time.Now())
	}
	if !s.Unmetered {
		s.Spent, err = l.Stats().LoopSpend(ctx, owner)
	}
	return err
}

// nextRun returns when a loop runs next, given its last slot or run. A loop that has never run, or that has a slot
// which it has not used yet, is due at once.
func nextRun(schedule config.Schedule, last, now time.Time) time.Time {
	if next := schedule.Next(last); !last.IsZero() && (next.IsZero() || next.After(now)) {
		return schedule.Next(now)
	}
	return now.Truncate(time.Second)
}

// ListedLoop is a loop as the working tree declares it. If the loop has an error, its settings are empty.
type ListedLoop struct {
	LoopStatus
	File string `json:"file"`
	// UndeclaredAgent is set for a workflow or a script that starts an agent outside Pawl. Such an entry has no settings.
	UndeclaredAgent *readiness.UndeclaredAgent `json:"invisible,omitempty"`
	// EffectiveLevel is the level that the next run would have.
	EffectiveLevel run.Level `json:"effective_level"`
	// Target is where results go: "stdout", "issue", "branch" or "pull-request".
	Target  string   `json:"target"`
	Agent   string   `json:"agent,omitempty"`
	LastRun *run.Run `json:"last_run"`
}

// Loops returns the loops in the session's working tree, including broken ones, followed by the undeclared agents.
func Loops(ctx context.Context, s *home.Session) ([]ListedLoop, error) {
	repo, err := s.Repo(ctx)
	if err != nil {
		return nil, err
	}
	names, err := config.LoopNames(repo.Root)
	if err != nil {
		return nil, err
	}
	l, err := s.Home.Ledger(ctx)
	if err != nil {
		return nil, err
	}
	// The repository is open, so only the configuration can fail here. If it does, no loop can run.
	p, configErr := project.Load(ctx, s)
	builder := job.NewBuilder(s, p)
	var outlooks job.Outlooks
	loops := []ListedLoop{}
	for _, name := range names {
		loop, loopErr := config.LoadLoop(repo.Root, name)
		listed := ListedLoop{LoopStatus: newLoopStatus(loop, p.User), File: loop.File, Agent: loop.Agent.Name}
		if err := cmp.Or(loopErr, configErr); err != nil {
			listed.Error, loop.Schedule = err.Error(), config.Schedule{}
		} else {
			outlook := outlooks.Of(ctx, s.Home, loop, func() (job.Builder, error) { return builder, nil })
			listed.setDeclaration(loop)
			listed.EffectiveLevel = outlook.Level
			listed.Lowered = outlook.Why
			listed.Target = target(loop, outlook)
		}
		owner := ledger.RepoLoop{Repo: repo.Key, Loop: name}
		last, err := l.Runs(ctx, owner, 1)
		if err := cmp.Or(err, listed.readLedger(ctx, l, owner, loop.Schedule)); err != nil {
			return nil, home.MachineError{Err: err}
		}
		if len(last) > 0 {
			listed.LastRun = &last[0]
		}
		loops = append(loops, listed)
	}
	undeclared, err := undeclaredLoops(ctx, repo)
	return append(loops, undeclared...), err
}

func target(loop config.Loop, outlook job.Outlook) string {
	switch writes := outlook.Level.Writes() || outlook.Unmeasured; {
	case writes && outlook.HasForge:
		return "pull-request"
	case writes:
		return "branch"
	default:
		return string(cmp.Or(loop.Report, run.ReportToStdout))
	}
}

// undeclaredLoops returns the workflows and scripts in a working tree that start an agent outside Pawl.
func undeclaredLoops(ctx context.Context, repo *git.Repo) ([]ListedLoop, error) {
	paths, err := repo.Files(ctx)
	if err != nil {
		return nil, err
	}
	read := func(name string) (string, error) {
		data, err := disk.ReadFile(os.OpenFile, filepath.Join(repo.Root, name), maxScriptSize)
		content, _ := text.Decode(data) // The decoder replaces what it cannot read.
		return content, err
	}
	var loops []ListedLoop
	for _, found := range readiness.FindUndeclaredAgents(toolchain.Files{Paths: paths, Read: read}) {
		loops = append(loops, ListedLoop{LoopStatus: LoopStatus{Name: found.File}, File: found.File, UndeclaredAgent: &found})
	}
	return loops, nil
}
