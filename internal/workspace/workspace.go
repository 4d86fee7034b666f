package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/sandbox"
)

// Workspace is one checkout and its sandbox.
type Workspace struct {
	*git.Checkout

	dir       workspaceDir
	tree      *worktree
	policy    *policy
	sandbox   *commandSandbox
	sidecars  *sidecars
	installer *installer
}

func newWorkspace(config *Config, creds credentials, leaseDir string, role role) *Workspace {
	dir := workspaceDir(filepath.Join(leaseDir, creds.storedName(string(role))))
	checkout := config.Store.Checkout(dir.tree(), dir.gitDir())
	checkout.Ignore = config.Ignore
	checkout.Shared = config.committed
	forAgent := role != checkRole

	w := &Workspace{Checkout: checkout, dir: dir}
	w.tree = newWorktree(config, checkout, forAgent)
	w.policy = &policy{config: config, credentials: creds, dir: dir, gitObjects: checkout.ObjectDirs, forAgent: forAgent}
	w.sandbox = &commandSandbox{config: config, policy: w.policy}
	w.sidecars = &sidecars{config: config, sandbox: w.sandbox, wanted: role == checkRole}
	w.installer = &installer{
		config:       config,
		dir:          dir,
		role:         role,
		tree:         w.tree,
		policy:       w.policy,
		stopCommands: w.sandbox.stop,
	}
	return w
}

// Home returns the home directory of the workspace's commands. They can write there, so open it as an [os.Root].
func (w *Workspace) Home() string { return w.dir.home().path }

// Sources returns a directory for the source of packages, which only Pawl can write. Every agent of the repository can
// read it under the same path, also after a resume. The gates cannot. What was fetched with the user's credentials may
// be put there only if private is true, because otherwise an agent could send it elsewhere.
func (w *Workspace) Sources() (dir string, private bool, err error) {
	w.sandbox.stop() // A sandbox sees only the directories that existed when it started.
	dir = w.policy.sources()
	return dir, w.policy.credentials.given, os.MkdirAll(dir, 0o700)
}

// EnvironmentDigest returns a digest of everything but the commit that decides what a command in this workspace does.
func (w *Workspace) EnvironmentDigest() string { return w.policy.digest() }

// Reset makes the checkout hold a commit, the carried files and the output of setup, and nothing else.
func (w *Workspace) Reset(ctx context.Context, commit run.Commit) error {
	return w.installer.reset(ctx, commit)
}

// ResetKeepingSetup is [Workspace.Reset] for a workspace that may be prepared later. It runs no setup, and keeps what
// the setup of an earlier run has installed.
func (w *Workspace) ResetKeepingSetup(ctx context.Context, commit run.Commit) error {
	w.installer.record = readInstallRecord(w.dir)
	return w.installer.reset(ctx, commit)
}

// Clear makes the workspace hold a commit, and nothing that any command has left, not even setup.
func (w *Workspace) Clear(ctx context.Context, commit run.Commit) error {
	if err := w.installer.uninstall(); err != nil {
		return err
	}
	return w.installer.reset(ctx, commit)
}

// Prepare resets the checkout to a commit, with its dependencies installed.
// Setup runs only if something that it depends on has changed since it last ran here.
// Setup can write to the checkout even if the workspace is frozen.
func (w *Workspace) Prepare(ctx context.Context, commit run.Commit) error {
	frozen := w.policy.readOnly
	w.policy.readOnly = false
	defer func() { w.policy.readOnly = frozen }()
	return w.installer.prepare(ctx, commit)
}

// PrepareKeepingBuild is [Workspace.Prepare] that keeps the project's build output. The result of the next build may
// depend on the last one, so no change may be verified in this way.
func (w *Workspace) PrepareKeepingBuild(ctx context.Context, commit run.Commit) error {
	w.tree.keepScratch = true
	defer func() { w.tree.keepScratch = false }()
	return w.Prepare(ctx, commit)
}

// Restore is [Workspace.Prepare] for an unfinished change, whose setup need not work yet.
// After the first call, it assumes that the files are those of the last checkpoint.
func (w *Workspace) Restore(ctx context.Context, commit run.Commit) error {
	return w.installer.restore(ctx, commit)
}

// Refresh runs setup again on the files as they are, if any of the changed files is an input of setup.
// What setup does to lockfiles becomes part of the agent's change.
func (w *Workspace) Refresh(ctx context.Context, changed []string) (ran bool, err error) {
	return w.installer.refresh(ctx, changed)
}

// ApplyScript runs one of Pawl's own scripts in the same way as setup on the base, and commits what it did apart from
// installing. The script may have credentials, so the workspace must have been cleared to a commit that holds no
// agent's work.
func (w *Workspace) ApplyScript(ctx context.Context, script, message string) (git.Checkpoint, error) {
	if err := w.installer.runTrusted(ctx, script); err != nil {
		return git.Checkpoint{}, err
	}
	return w.Checkpoint(ctx, message)
}

// Download clears the workspace to the base, and runs one of Pawl's own scripts that only adds to the shared downloads.
// The script runs in the same way as setup on the base, and a failure is a [*SetupError].
func (w *Workspace) Download(ctx context.Context, script string) error {
	config := w.policy.config
	if err := w.Clear(ctx, config.base); err != nil {
		return err
	}
	_, err := w.installer.runInSandbox(ctx, script, w.policy.forBaseSetup)
	return errors.Join(err, w.Clear(ctx, config.start))
}

// Checkpoint commits whatever has changed. In a frozen workspace, a file that git ignores counts as a change too.
func (w *Workspace) Checkpoint(ctx context.Context, message string) (git.Checkpoint, error) {
	return w.tree.checkpoint(ctx, message, w.policy.readOnly)
}

// ManifestTouched quickly reports whether the next checkpoint of a very large checkout is likely to make setup run
// again. It does not notice a new manifest.
func (w *Workspace) ManifestTouched() bool { return w.tree.manifestTouched() }

// Revert restores the tracked files that a command has changed, even if the command has locked their directories.
func (w *Workspace) Revert(ctx context.Context) error {
	if err := w.Checkout.Revert(ctx); err == nil {
		return nil
	}
	restorePermissions(w.Dir)
	return w.Checkout.Revert(ctx)
}

// Freeze makes the checkout read-only for all later commands.
func (w *Workspace) Freeze() {
	w.sandbox.stop()
	w.policy.readOnly = true
}

// Run runs a command in the sandbox, at the root of the checkout.
func (w *Workspace) Run(ctx context.Context, c sandbox.Command) (sandbox.Exit, error) {
	if err := w.ensureStarted(ctx, c.Stdout); err != nil {
		return sandbox.Exit{}, err
	}
	exit, err := w.sandbox.run(ctx, c)
	if reportErr := w.sandbox.reportRefused(ctx); reportErr != nil {
		return exit, reportErr
	}
	return exit, err
}

// Start starts a command in the sandbox that runs beside later commands. It ends when the workspace is reset.
func (w *Workspace) Start(ctx context.Context, script string) (sandbox.Process, error) {
	if err := w.ensureStarted(ctx, nil); err != nil {
		return sandbox.Process{}, err
	}
	return w.sandbox.start(ctx, script)
}

// StartSidecars makes the sidecars run beside all later commands of this workspace, and waits until they are ready.
// They end with the sandbox, so each reset gives fresh ones. A sidecar that does not become ready is a [*SetupError].
func (w *Workspace) StartSidecars(ctx context.Context) error {
	w.sidecars.wanted = true
	if err := w.dir.linkHome(); err != nil {
		return err
	}
	return w.sidecars.start(ctx)
}

// ensureStarted opens the sandbox and starts its sidecars. A sidecar that fails is only reported to notices, which
// may be nil, so that the agent can still run the commands that fix it.
func (w *Workspace) ensureStarted(ctx context.Context, notices io.Writer) error {
	if err := errors.Join(w.dir.linkHome(), w.sandbox.open()); err != nil {
		return err
	}
	err := w.sidecars.start(ctx)
	failed, ok := errors.AsType[*SetupError](err)
	if !ok {
		return err
	}
	if notices == nil {
		return nil
	}
	_, err = fmt.Fprintf(notices, "[%s]\n", failed)
	return err
}

// Self returns the path under which the workspace's commands can run this program.
func (w *Workspace) Self() (string, error) { return w.policy.config.Sandbox.Self() }

// SelfTest tests the workspace's kind of sandbox. It returns the sandbox and the ways in which a command escaped it.
func (w *Workspace) SelfTest(ctx context.Context) (*sandbox.Sandbox, []string, error) {
	c := w.policy.config
	breaches, err := c.Sandbox.SelfTest(ctx, c.Machine.Env["PATH"], c.Machine.Readable)
	return c.Sandbox, breaches, err
}
