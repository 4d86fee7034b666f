package measure

import (
	"cmp"
	"context"
	"errors"

	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/ledger"
	"pawl/internal/project"
	"pawl/internal/run"
	"pawl/internal/runlog"
)

// maxRunsToLabel is how many of a loop's latest runs are considered for labelling.
const maxRunsToLabel = 1000

// Unlabelled is the result of a past run, which the user may label for an eval. It omits what the judge said.
type Unlabelled struct {
	Eval run.Eval
	Case run.Case
}

// Labeller asks the user whether a result passes its eval. pass is nil to skip the result, and more is false to stop.
type Labeller func(Unlabelled) (pass *bool, more bool)

// Label shows the results of a loop's past runs to ask, newest first, and stores each answer as a case.
// If loop is empty, it covers all loops. It shows runs that already have a label only if relabel is true.
// It returns the number of labels stored.
func Label(ctx context.Context, s *home.Session, loop string, relabel bool, ask Labeller) (int, error) {
	p, err := project.Load(ctx, s)
	if err != nil {
		return 0, err
	}
	evals, err := declaredEvals(p, loop)
	if err != nil {
		return 0, err
	}
	l, err := s.Home.Ledger(ctx)
	if err != nil {
		return 0, err
	}
	session := labelling{session: s, ledger: l, repo: p.Key, relabel: relabel, ask: ask}
	for _, eval := range evals {
		if err := session.labelEval(ctx, eval); errors.Is(err, errQuit) {
			break
		} else if err != nil {
			return session.count, err
		}
	}
	if !session.hasCases && len(evals) == 1 && evals[0].isSupervisors() {
		return 0, errNoEval
	}
	return session.count, nil
}

var errQuit = errors.New("the user has quit")

// labelling is one call of [Label].
type labelling struct {
	session *home.Session
	ledger  *ledger.Ledger
	repo    string
	relabel bool
	ask     Labeller

	count    int
	hasCases bool
}

// pastCase is a result that a judge could be shown. It is read only if it is needed.
type pastCase struct {
	key  string
	read func() (run.Case, error)
}

func (l *labelling) labelEval(ctx context.Context, eval loopEval) error {
	owner := ledger.RepoLoop{Repo: l.repo, Loop: eval.loop}
	runs, err := l.ledger.List(ctx, ledger.Filter{RepoLoop: owner, NoTrials: true, Limit: maxRunsToLabel})
	if err != nil {
		return err
	}
	for _, r := range runs {
		var cases []pastCase
		if eval.isSupervisors() {
			if cases, err = supervisorCases(ctx, l.session, l.ledger, r); err != nil {
				return err
			}
		} else if !hasNoResult(r) {
			cases = []pastCase{{string(r.ID), func() (run.Case, error) { return caseOfRun(ctx, l.session, l.ledger, r.ID) }}}
		}
		for _, past := range cases {
			if err := l.labelCase(ctx, eval.Eval, past); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *labelling) labelCase(ctx context.Context, eval run.Eval, past pastCase) error {
	l.hasCases = true
	store := l.ledger.CaseStore(l.repo, eval.Question)
	if labelled, err := store.Has(ctx, past.key); err != nil || labelled && !l.relabel {
		return err
	}
	c, err := past.read()
	if err != nil || c.Diff == "" && c.Report == "" {
		return err
	}
	eval.Question = cmp.Or(c.Question, eval.Question)
	pass, more := l.ask(Unlabelled{Eval: eval, Case: c})
	if !more {
		return errQuit
	}
	if pass == nil {
		return nil
	}
	c.Pass = *pass
	if err := store.Save(ctx, past.key, c); err != nil {
		return err
	}
	l.count++
	return nil
}

// hasNoResult reports whether a run has left nothing that a judge could be shown.
func hasNoResult(r run.Run) bool {
	finished := r.Outcome == run.Done || r.Outcome == run.Failed
	return !finished || r.Pruned || r.Steps == 0 || r.Level.Writes() && r.Checkpoint == ""
}

// caseOfRun returns what a judge would see of a run: the task, and either the diff or the report.
func caseOfRun(ctx context.Context, s *home.Session, l *ledger.Ledger, id run.ID) (run.Case, error) {
	c := run.Case{Name: "run " + string(id)}
	record, err := runlog.Read(ctx, l, id)
	if err != nil {
		return c, err
	}
	for _, event := range run.OfKeptAttempt(record.Events) {
		if event.IsSubtask() {
			continue
		}
		switch data := event.Data.(type) {
		case run.Scanned:
			c.Task = job.TaskText(s.Home.Env, record.Spec(), data) + run.UserMessages(record.Events, true)
		case run.WorkFinished:
			c.Report = data.Report
		}
	}
	if !record.Level.Writes() {
		return c, nil
	}
	secrets, err := project.CheckpointSecrets(ctx, s, record)
	if err != nil {
		return c, err
	}
	diff, err := s.Store(record.Repo).Compare(record.Base, record.Checkpoint).Text(ctx)
	c.Report = ""
	c.Diff = secrets.Redact(diff)
	return c, err
}
