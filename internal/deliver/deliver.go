// Package deliver publishes a run's results, as local branches, pull requests, a loop's report issue and comments,
// and tracks what became of the delivered changes.
//
// Before each write, Pawl checks whether it has already been made, so delivering again changes nothing.
// The ledger only saves lookups: everything that matters is also stored on the forge, in a [Marker].
//
// A process that has lost its run may still finish the one write that it had begun, and may do so between its
// successor's lookup and write. So when a push, a new pull request or a merge fails, it is looked up once more.
package deliver

import (
	"context"
	"errors"

	"pawl/internal/forge"
	"pawl/internal/git"
	"pawl/internal/ledger"
	"pawl/internal/run"
)

// Config says where a [Publisher] delivers.
type Config struct {
	// Forge is nil for a repository without one.
	Forge  forge.Forge
	Repo   *git.Repo
	Store  *git.Store
	Ledger *ledger.Ledger
	// Owner is the loop, or the repository for goals.
	Owner ledger.RepoLoop
	// DryRun prevents writes to the ledger and to local branches.
	DryRun bool
	// PullSettings are applied to each pull request that is opened.
	PullSettings run.PullSettings

	// Note tells the user of a setting that the forge has refused. It must be set if PullSettings are.
	Note func(ctx context.Context, notes ...string) error
	// CheckOwnership, if set, is called before every write, and its error prevents that write.
	CheckOwnership func(context.Context) error
	// Redact, if set, is applied to all text that is sent to the forge.
	Redact func(string) string
}

// Publisher delivers the results of one loop, or of the goals of one repository.
type Publisher struct {
	// Forge is nil for a repository without one. Its writes are guarded as the [Config] says.
	Forge      forge.Forge
	Repo       *git.Repo
	Store      *git.Store
	Records    *Records
	Discussion *Discussion
	Tracker    *Tracker

	config Config
}

// New returns a publisher.
func New(config Config) *Publisher {
	if config.CheckOwnership == nil {
		config.CheckOwnership = func(context.Context) error { return nil }
	}
	if config.Redact == nil {
		config.Redact = func(text string) string { return text }
	}
	p := &Publisher{Repo: config.Repo, Store: config.Store, config: config}
	if config.Forge != nil {
		p.Forge = guardedForge{config.Forge, config.Forge, config.CheckOwnership, config.Redact}
	}
	p.Records = &Records{
		Owner:          config.Owner,
		ledger:         config.Ledger,
		dryRun:         config.DryRun,
		checkOwnership: config.CheckOwnership,
	}
	p.Discussion = &Discussion{forge: p.Forge, loop: config.Owner.Loop, writers: map[forge.User]bool{}}
	p.Tracker = &Tracker{forge: p.Forge, repo: p.Repo, store: p.Store, records: p.Records, discussion: p.Discussion}
	return p
}

// ForLoop returns a publisher for another loop of the same repository.
func (p *Publisher) ForLoop(loop string) *Publisher {
	config := p.config
	config.Owner.Loop = loop
	other := New(config)
	other.Discussion.login = p.Discussion.login
	other.Tracker.open, other.Tracker.foreign = p.Tracker.open, p.Tracker.foreign
	return other
}

// WrapForgeError wraps an error from the forge or the git remote, so that it ends the run with the reason "forge".
// It returns nil, and an error that already names an ending, unchanged.
func WrapForgeError(err error) error {
	if _, named := errors.AsType[*run.StopError](err); err == nil || named {
		return err
	}
	stop := &run.StopError{Ending: run.ErrorForge, Cause: forge.ShortenError(err)}
	if refusal, ok := errors.AsType[*forge.StatusError](err); ok {
		stop.Until = refusal.Until
	}
	return stop
}
