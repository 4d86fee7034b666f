package app

import (
	"context"
	"errors"
	"fmt"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/notify"
	"pawl/internal/run"
)

// notifier has the user's webhooks as they are now. The ledger must be open.
func (a *App) notifier() (notify.Notifier, error) {
	user, err := config.LoadUser(a.configDir)
	return notify.Notifier{Ledger: a.runner.Ledger, Webhooks: user.Notify, Env: a.env}, err
}

// tellOf sends the notices of a run that nobody is watching: a loop's, or one that is served.
func (a *App) tellOf(ctx context.Context, r run.Run, spec run.Spec) {
	if spec.DryRun || r.Kind != run.KindLoop && !a.served {
		return
	}
	notifier, err := a.notifier()
	if err == nil {
		err = errors.Join(notifier.AfterRun(context.WithoutCancel(ctx), r, spec), notifier.Flush(ctx))
	}
	if ctx.Err() == nil {
		a.untold = err
	}
}

// Untold says why a notice of the last run could not be sent, if one could not. It is tried again later.
func (a *App) Untold() error { return a.untold }

// missingWebhooks says which of some names the user has no webhook for.
func (a *App) missingWebhooks(user config.User, names []string) (notes []string) {
	for _, name := range names {
		if _, ok := user.Notify[name]; !ok {
			notes = append(notes, fmt.Sprintf("nobody is told through %s, which is not under `notify` in %s", name, a.configFile()))
		}
	}
	return notes
}

// tell puts a notice in the ledger. The chores send it.
func (s *Service) tell(names []string, notice run.Notice) {
	notifier, err := s.app.notifier()
	if err == nil {
		err = notifier.Tell(s.life, names, notice)
	}
	s.warn("a notice could not be kept", err)
}

func (s *Service) tellBroken(names []string, owner ledger.Owner, cause string) {
	var last run.ID
	runs, err := s.ledger.Page(s.life, ledger.Page{Owner: owner, Limit: 1})
	if s.warn("runs could not be read", err); len(runs) > 0 {
		last = runs[0].ID
	}
	s.tell(names, notify.Broken(owner, cause, last))
}
