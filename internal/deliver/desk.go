// Package deliver puts results before people, and learns what they made of them:
// pull requests and local branches, a loop's one issue, and comments.
//
// Every write follows a look-up that would find it if it had been made, so delivering again
// changes nothing. The ledger only saves look-ups: all that matters is also marked on the forge.
//
// A worker that has lost its run may still finish the write that it had begun, between its successor's
// look-up and write. So a push, a new pull request or a merge that fails is looked up once more.
package deliver

import (
	"context"
	"errors"

	"pawl/internal/forge"
	"pawl/internal/git"
	"pawl/internal/ledger"
	"pawl/internal/run"
)

// Desk delivers for one loop, or for the goals of one repository.
type Desk struct {
	// Forge is nil where there is none.
	Forge  forge.Forge
	Repo   *git.Repo
	Store  *git.Store
	Ledger *ledger.Ledger
	Owner  ledger.Owner
	// DryRun keeps what the desk learns out of the ledger.
	DryRun bool

	// held is nil for a desk that serves no run.
	held    func(context.Context) error
	me      string
	writers map[forge.User]bool
	// These are nil until the forge has been asked.
	open   []Open
	closed []forge.Issue
}

// Fault makes an error of the forge's, or of the remote's, end a run as that.
func Fault(err error) error {
	if _, named := errors.AsType[*run.StopError](err); err == nil || named {
		return err
	}
	stop := &run.StopError{Ending: run.ErrorForge, Cause: forge.Explain(err)}
	if refusal, ok := errors.AsType[*forge.StatusError](err); ok {
		stop.Until = refusal.Until
	}
	return stop
}

func (d *Desk) login(ctx context.Context) (string, error) {
	if d.me != "" {
		return d.me, nil
	}
	me, err := d.Forge.Me(ctx)
	if err != nil || me == "" {
		return "", errors.Join(err, errors.New("the forge does not say whose the token is"))
	}
	d.me = me
	return me, nil
}

// CanWrite reports whether a user may push. One who is not known may not.
func (d *Desk) CanWrite(ctx context.Context, user forge.User) (bool, error) {
	if may, asked := d.writers[user]; asked || user.Login == "" {
		return may, nil
	}
	may, err := d.Forge.CanWrite(ctx, user)
	if err != nil {
		return false, err
	}
	if d.writers == nil {
		d.writers = map[forge.User]bool{}
	}
	d.writers[user] = may
	return may, nil
}

// Memo returns what the loop has noted under a name, or "".
func (d *Desk) Memo(ctx context.Context, name string) (string, error) {
	return d.Ledger.Memo(ctx, d.Owner, name)
}

// SetMemo notes what saves the next run a look-up.
func (d *Desk) SetMemo(ctx context.Context, name, value string) error {
	return d.write(ctx, func() error { return d.Ledger.SetMemo(ctx, d.Owner, name, value) })
}

func (d *Desk) save(ctx context.Context, p run.Proposal) error {
	return d.write(ctx, func() error { return d.Ledger.SaveProposal(ctx, p) })
}
