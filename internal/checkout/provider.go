// Package checkout gives the stages of one run access to the repository's files: the sandboxed workspaces,
// the results of the gates on the base, and the commits that the run's events refer to.
package checkout

import (
	"context"
	"errors"

	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/journal"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/text"
	"pawl/internal/toolchain"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

// Config is what a [Provider] needs of this machine.
type Config struct {
	Repo *git.Repo
	// Workspaces is completed from the run's spec.
	Workspaces workspace.Config
	// Sandbox returns the sandbox after checking that it works.
	Sandbox func(context.Context) (*sandbox.Sandbox, error)
	// GoGates are the gates that a program has written in Go, by name.
	GoGates map[string]verify.Func
	// SharedLedger is true if another machine may have to resume the run.
	SharedLedger bool
}

// Provider leases workspaces when a stage first needs them, so a run that finds no work never starts a sandbox.
type Provider struct {
	config  Config
	ledger  *ledger.Ledger
	journal *journal.Recorder

	lease *workspace.Lease
	// firstLease may have been released. Later leases are made like it.
	firstLease *workspace.Lease
	// baseResults is set once this process has run the gates on the base.
	baseResults run.Prepared

	packed *packedCommits
}

// NewProvider returns the provider for a run. The caller must call [Provider.Release].
func NewProvider(config Config, l *ledger.Ledger, rec *journal.Recorder) *Provider {
	return &Provider{config: config, ledger: l, journal: rec, packed: &packedCommits{}}
}

// Store returns Pawl's own copy of the repository, which holds the base and all checkpoints.
func (p *Provider) Store() *git.Store { return p.config.Workspaces.Store }

// Files returns the files of a commit, without checking them out.
func (p *Provider) Files(ctx context.Context, commit run.Commit) (toolchain.Files, error) {
	return workspace.Files(ctx, p.Store(), commit)
}

// Lease returns the run's workspaces. The first call checks the sandbox and acquires them.
func (p *Provider) Lease(ctx context.Context) (*workspace.Lease, error) {
	if p.lease != nil {
		return p.lease, nil
	}
	if p.firstLease != nil {
		lease, err := p.firstLease.AcquireSibling()
		if err != nil {
			return nil, err
		}
		p.lease = lease
		return lease, disk.CheckSpace(p.config.Workspaces.Dir, 0)
	}
	box, err := p.config.Sandbox(ctx)
	if err != nil {
		return nil, run.ErrorSandbox.Errorf("%w", err)
	}
	config := &p.config.Workspaces
	config.Sandbox = box
	config.BeforeSetup = func(ctx context.Context, setup run.SetupStarted) error { return p.journal.Add(ctx, setup) }
	config.OnRefused = func(ctx context.Context, host string) error {
		return p.journal.Note(ctx, "the proxy refused "+host)
	}
	lease, missing, err := workspace.Acquire(ctx, *config, p.config.Repo, p.journal.Spec())
	if err != nil {
		return nil, err
	}
	p.lease, p.firstLease = lease, lease

	chosen := run.SandboxChosen{Sandbox: string(box.Mode), Gaps: box.Gaps}
	if box.FallbackReason != nil {
		chosen.Reason = box.FallbackReason.Error()
	}
	if err := errors.Join(p.journal.Add(ctx, chosen), disk.CheckSpace(config.Dir, 0)); err != nil {
		return nil, err
	}
	if len(missing) == 0 {
		return lease, nil
	}
	const advice = "these submodules are empty until you run `git submodule update --init --recursive`: "
	return lease, p.journal.Note(ctx, advice+text.List(missing))
}

// Release stops the sandboxes and lets other runs use the workspaces. A later [Provider.Lease] acquires them again.
func (p *Provider) Release() {
	if p.lease != nil {
		p.lease.Release()
	}
	p.lease, p.baseResults = nil, run.Prepared{}
}

// SandboxGaps returns what the run's sandbox does not enforce.
func (p *Provider) SandboxGaps(ctx context.Context) ([]string, error) {
	if _, err := p.Lease(ctx); err != nil {
		return nil, err
	}
	return p.config.Workspaces.Sandbox.Gaps, nil
}

// Leaks describes the credentials that the change between two commits adds, one entry for each file.
// A credential that the base already holds does not count. Leaks also hides the credentials from later diffs,
// and keeps later runs from using anything that was built from these files.
func (p *Provider) Leaks(ctx context.Context, from, to run.Commit) ([]string, error) {
	find := p.journal.Secrets().Find
	leaks, err := p.Store().LeakScanner(find).Scan(ctx, p.journal.Spec().Base.Commit, from, to)
	if err != nil || len(leaks) == 0 {
		return nil, err
	}
	if p.lease != nil {
		p.lease.KeepPrivate()
	}
	return git.DescribeLeaks(leaks), p.Store().LeakScanner(find).Redact(ctx, to, leaks)
}
