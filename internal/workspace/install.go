package workspace

import (
	"context"
	"errors"
	"slices"

	"pawl/internal/crash"
	"pawl/internal/disk"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/shell"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// installer keeps a workspace's dependencies in step with its commit. It runs setup only when the inputs of setup have
// changed, and records what setup leaves so that a reset can keep exactly that.
type installer struct {
	config *Config
	dir    workspaceDir
	role   role
	tree   *worktree
	policy *policy
	// stopCommands ends every process of the workspace. None may run beside setup or a reset.
	stopCommands func()

	// record describes what is installed.
	record installRecord
	// restored is true if an agent's dependencies are in place for the head commit.
	restored bool
	// baseProbed is true once the base's setup has passed in the sandbox of a change's setup.
	baseProbed bool
}

// reset implements [Workspace.Reset].
func (in *installer) reset(ctx context.Context, commit run.Commit) error {
	in.stopCommands()
	keepBuildDirs := in.record.Key != ""
	return errors.Join(
		in.markChange(commit),
		in.tree.reset(ctx, commit, in.record.Outputs, keepBuildDirs),
		in.dir.home().removeAllExcept(in.record.Home),
	)
}

// prepare implements [Workspace.Prepare].
func (in *installer) prepare(ctx context.Context, commit run.Commit) error {
	in.record = readInstallRecord(in.dir)
	if in.record.Fingerprint != installFingerprint(in.dir, in.record.Outputs) {
		in.record.Key = "" // An agent, or code under test, has changed what was installed.
	}
	allFiles := in.record.buildsFromSource(in.config.setup)
	installedAt, err := in.ensureInstalled(ctx, commit, allFiles)
	if err != nil {
		return err
	}
	// Only its outputs may show that setup builds from the source. They must then be built from this very commit.
	if !allFiles && installedAt != commit && in.record.buildsFromSource(in.config.setup) {
		if _, err := in.ensureInstalled(ctx, commit, true); err != nil {
			return err
		}
	}
	return in.reset(ctx, commit)
}

// ensureInstalled runs setup for a commit unless that has been done. It returns the commit that setup is run on.
// If allFiles is set, every file counts as an input of setup.
func (in *installer) ensureInstalled(ctx context.Context, commit run.Commit, allFiles bool) (run.Commit, error) {
	base := in.config.base
	key, baseKey, err := in.keys(ctx, commit, allFiles)
	switch {
	case err != nil:
		return "", err
	case key != baseKey:
		return commit, in.installChange(ctx, commit, "change "+key, baseKey)
	case in.record.Key != key:
		// The inputs are those of the base, so setup runs on the base, where it may have credentials.
		return base, in.install(ctx, base, key, in.policy.forBaseSetup)
	default:
		return base, nil
	}
}

// keys returns the digests of the inputs of setup on a commit and on the base.
func (in *installer) keys(ctx context.Context, commit run.Commit, allFiles bool) (key, baseKey string, err error) {
	if key, err = in.key(ctx, commit, allFiles); err != nil {
		return "", "", err
	}
	baseKey, err = in.key(ctx, in.config.base, allFiles)
	return key, baseKey, err
}

func (in *installer) key(ctx context.Context, commit run.Commit, allFiles bool) (string, error) {
	tree, err := in.config.Store.Tree(ctx, commit)
	if err != nil {
		return "", err
	}
	isInput := setupInputs(in.config.setup)
	var inputs []string
	for file, entry := range tree {
		if allFiles || isInput(file) {
			inputs = append(inputs, file+" "+entry.Object)
		}
	}
	slices.Sort(inputs)
	return text.Digest(append(inputs, in.policy.digest())...), nil
}

// restore implements [Workspace.Restore].
func (in *installer) restore(ctx context.Context, commit run.Commit) error {
	if in.restored {
		head := in.tree.checkout.Head()
		if head == commit {
			return nil
		}
		changed, err := in.config.Store.Compare(head, commit).Files(ctx)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(changed, setupInputs(in.config.setup)) {
			return in.reset(ctx, commit)
		}
	}
	err := in.restoreFromBase(ctx, commit)
	in.restored = err == nil
	return err
}

// restoreFromBase repeats what happened while the agent worked: it installs the base, and then refreshes the change.
func (in *installer) restoreFromBase(ctx context.Context, commit run.Commit) error {
	base := in.config.base
	if err := in.prepare(ctx, base); err != nil || commit == base {
		return err
	}
	changed, err := in.config.Store.Compare(base, commit).Files(ctx)
	if err != nil {
		return err
	}
	if err := in.reset(ctx, commit); err != nil {
		return err
	}
	_, err = in.refresh(ctx, changed)
	if isSetupError(err) {
		return nil // Setup also failed when the change was made, and the agent saw the error then.
	}
	return err
}

// refresh implements [Workspace.Refresh].
func (in *installer) refresh(ctx context.Context, changed []string) (ran bool, err error) {
	if !slices.ContainsFunc(changed, setupInputs(in.config.setup)) {
		return false, nil
	}
	in.stopCommands()
	// This key matches no commit, so no later run mistakes the result for a clean setup.
	if err := in.save(installRecord{Key: "refreshed", Outputs: in.record.Outputs, Home: in.record.Home}); err != nil {
		return false, err
	}
	outputs, err := in.runSetup(ctx, in.config.setup.Refresh, in.policy.forChangeSetup)
	// A new lockfile is part of the change.
	return true, errors.Join(err, in.addOutputs(slices.DeleteFunc(outputs, toolchain.IsManifest)))
}

// runTrusted runs a script in the sandbox of setup on the base. The dependencies that it installs do not count as
// changes to the checkout.
func (in *installer) runTrusted(ctx context.Context, script string) error {
	outputs, err := in.runInSandbox(ctx, script, in.policy.forBaseSetup)
	isChange := func(path string) bool { return toolchain.IsManifest(path) || toolchain.IsBuilt(path) }
	return errors.Join(err, in.addOutputs(slices.DeleteFunc(outputs, isChange)))
}

// addOutputs keeps further paths in the checkout, and out of its checkpoints.
func (in *installer) addOutputs(paths []string) error {
	in.record.Outputs = slices.Concat(in.record.Outputs, paths)
	return in.tree.exclude(paths)
}

// install runs setup from nothing, and records what it leaves under the given key.
func (in *installer) install(ctx context.Context, commit run.Commit, key string, policy setupPolicy) error {
	if err := in.uninstall(); err != nil {
		return err
	}
	setup := in.config.setup
	if setup.Run == "" {
		fingerprint := installFingerprint(in.dir, nil)
		return in.save(installRecord{Key: key, Fingerprint: fingerprint, At: commit, DependenciesOnly: true})
	}
	if err := in.reset(ctx, commit); err != nil {
		return err
	}
	outputs, err := in.runSetup(ctx, setup.Run, policy)
	if err != nil {
		return err
	}
	crash.Point("setup ran")

	home := in.dir.home()
	record := installRecord{
		Key:         key,
		Outputs:     outputs,
		Fingerprint: installFingerprint(in.dir, outputs),
		At:          commit,
		HomeCache:   home.cacheDigest(),
	}
	record.DependenciesOnly = setup.Detected && !record.buildsFromSource(setup)
	if record.Home, err = home.names(); err != nil {
		return err
	}
	if err := home.saveSnapshot(); err != nil {
		return err
	}
	return in.save(record)
}

// uninstall discards the record, the workspace's own downloads and its home directory.
// The next reset then removes the outputs of setup from the checkout.
func (in *installer) uninstall() error {
	in.stopCommands()
	in.restored = false
	return errors.Join(in.save(installRecord{}), disk.RemoveAll(in.dir.packages()), disk.ResetDirs(in.dir.home().path))
}

func (in *installer) save(record installRecord) error {
	in.record = record
	return record.write(in.dir)
}

// runSetup announces a setup command and runs it.
func (in *installer) runSetup(ctx context.Context, command string, policy setupPolicy) ([]string, error) {
	if err := in.config.BeforeSetup(ctx, run.SetupStarted{Checkout: string(in.role), Run: command}); err != nil {
		return nil, err
	}
	return in.runInSandbox(ctx, command, policy)
}

// runInSandbox runs a command in a sandbox of its own. It returns the untracked paths that the command created,
// even if the command fails with a [*SetupError].
func (in *installer) runInSandbox(ctx context.Context, command string, policy setupPolicy) ([]string, error) {
	before, err := in.tree.checkout.Untracked(ctx)
	if err := errors.Join(err, in.dir.linkHome()); err != nil {
		return nil, err
	}
	// The settings files may hold credentials, so every path out of this function removes them.
	home := in.dir.home()
	box, err := policy()
	if err == nil {
		err = box.prefetch(ctx, in.config, command)
	}
	if err != nil {
		return nil, errors.Join(err, home.remove(box.settingsFiles))
	}
	output := text.NewHeadTailBuffer(setupOutputLimit)
	exit, err := box.run(ctx, in.config.Sandbox, sandbox.Command{
		Script:  shell.Strict(command),
		Timeout: run.DefaultGateTimeout,
		Stdout:  output,
	})
	err = errors.Join(
		err,
		disk.RemoveAll(in.dir.setupCache()),
		home.remove(box.settingsFiles),
		in.config.reportRefused(ctx, box.proxy),
	)
	if err != nil {
		return nil, err
	}

	after, err := in.tree.checkout.Untracked(ctx)
	if err != nil {
		return nil, err
	}
	created := slices.DeleteFunc(after, func(path string) bool { return slices.Contains(before, path) })
	if !exit.OK() {
		return created, &SetupError{What: "setup", Run: command, Exit: exit, Output: box.explain(output.String())}
	}
	return created, nil
}

func isSetupError(err error) bool {
	_, ok := errors.AsType[*SetupError](err)
	return ok
}
