package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"pawl/internal/disk"
	"pawl/internal/run"
	"pawl/internal/text"
)

// This file runs setup from nothing on a change.
//
// That setup has less network than setup on the base. Install scripts that download a browser or a binary usually keep
// it in ~/.cache, so setup on a change starts with a copy of that directory as setup on the base left it.

// installChange installs a commit whose setup has other inputs than the base's setup, unless that has been done.
func (in *installer) installChange(ctx context.Context, commit run.Commit, key, baseKey string) error {
	if in.record.Key == key {
		return nil
	}
	if in.config.setup.Run == "" {
		return in.install(ctx, commit, key, in.policy.forChangeSetup)
	}
	manifestKey, baseManifestKey, err := in.keys(ctx, commit, false)
	if err != nil {
		return err
	}
	if in.record.Key == baseManifestKey && in.record.At == in.config.base {
		// The base is installed, under the key that it had before its outputs showed that it builds from the source.
		in.record.Key = baseKey
	}
	baseCache, err := in.saveBaseCache(ctx, baseKey)
	if err != nil {
		return err
	}
	policy := func() (setupSandbox, error) {
		if err := in.dir.home().fillCache(baseCache); err != nil {
			return setupSandbox{}, err
		}
		return in.policy.forChangeSetup()
	}
	err = in.install(ctx, commit, key, policy)
	// If no manifest has changed, the stricter sandbox may be to blame, and not the change.
	if isSetupError(err) && manifestKey == baseManifestKey {
		if err := in.probeBase(ctx, policy); err != nil {
			return err
		}
	}
	return err
}

// probeBase ends the run if even the base's setup fails in the sandbox of a change's setup. No repair can help then.
func (in *installer) probeBase(ctx context.Context, policy setupPolicy) error {
	if in.baseProbed {
		return nil
	}
	err := in.install(ctx, in.config.base, "probe", policy)
	if failed, ok := errors.AsType[*SetupError](err); ok {
		// The failure is not wrapped, because callers blame a SetupError on the change.
		return run.ErrorSetup.Errorf("no change can be verified, because setup runs again on each change, with less "+
			"network and no registry credential, and even the base fails that way. If setup downloads from other "+
			"hosts than the package registries, add them to `setup_network` in your own configuration.\n%s",
			failed.Error())
	}
	in.baseProbed = err == nil
	return err
}

// saveBaseCache returns a directory that holds what setup on the base leaves in ~/.cache. It installs the base if it
// must. The directory does not exist if that setup fails.
func (in *installer) saveBaseCache(ctx context.Context, baseKey string) (string, error) {
	// The commit is part of the name, because the cache may hold source that a run from another base must not read.
	saved := filepath.Join(in.dir.baseCache(), text.Digest(baseKey, string(in.config.base)))
	if _, err := os.Lstat(saved); err == nil {
		return saved, nil
	}
	in.stopCommands()
	home := in.dir.home()
	if _, err := home.rollBack(home.readSnapshot()); err != nil {
		return "", err
	}
	if in.record.Key != baseKey || in.record.HomeCache != home.cacheDigest() {
		err := in.install(ctx, in.config.base, baseKey, in.policy.forBaseSetup)
		if isSetupError(err) {
			return saved, nil // The change may be what fixes the setup.
		}
		if err != nil {
			return "", err
		}
	}
	// Without its cache, the base is no longer installed.
	if err := errors.Join(in.save(installRecord{}), disk.ResetDirs(in.dir.baseCache())); err != nil {
		return "", err
	}
	return saved, home.moveCache(saved)
}
