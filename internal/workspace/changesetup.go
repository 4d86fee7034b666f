package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"pawl/internal/disk"
	"pawl/internal/run"
	"pawl/internal/text"
)

// This file runs setup from nothing on a change.
//
// That setup has less network than setup on the base. Install scripts that download a browser or a binary usually keep
// it in ~/.cache, so setup on a change starts with a copy of that folder as setup on the base left it.

const (
	homeCacheDir = ".cache"
	// baseCacheDir holds the base's ~/.cache where no command can reach it, so one change cannot alter it for the next.
	baseCacheDir = "base-cache"
)

// installChange installs a commit whose setup has other inputs than the base's, unless that is already done.
func (w *Workspace) installChange(ctx context.Context, commit run.Commit, key, baseKey string) error {
	if w.installed.Key == key {
		return nil
	} else if w.config.Setup.Run == "" {
		return w.install(ctx, commit, key, w.confineChangeSetup)
	}
	manifests, err := w.setupKey(ctx, commit, false)
	baseManifests, baseErr := w.setupKey(ctx, w.config.Base, false)
	if err := errors.Join(err, baseErr); err != nil {
		return err
	}
	if w.installed.Key == baseManifests && w.installed.At == w.config.Base {
		w.installed.Key = baseKey // It was installed before its outputs showed that it builds from the source.
	}
	cache, err := w.saveBaseCache(ctx, baseKey)
	if err != nil {
		return err
	}
	confine := func() (confinement, error) {
		if err := w.copyHomeCache(cache); err != nil {
			return confinement{}, err
		}
		return w.confineChangeSetup()
	}
	err = w.install(ctx, commit, key, confine)
	if _, failed := errors.AsType[*SetupError](err); failed && manifests == baseManifests {
		if err := w.probeBase(ctx, confine); err != nil {
			return err
		}
	}
	return err
}

// probeBase ends the run if setup fails even on the base in the sandbox of a change's setup. No repair can help then.
func (w *Workspace) probeBase(ctx context.Context, confine confiner) error {
	if w.baseProbed {
		return nil
	}
	err := w.install(ctx, w.config.Base, "probe", confine)
	if failed, ok := errors.AsType[*SetupError](err); ok {
		// The failure is not wrapped, because callers take a SetupError to be the fault of the change.
		return run.ErrorSetup.Errorf("no change can be verified, because setup runs again on each change, with less "+
			"network and no registry credential, and even the base fails that way. If setup downloads from other hosts "+
			"than the package registries, add them to `setup_network` in your own configuration.\n%s", failed.Error())
	}
	w.baseProbed = err == nil
	return err
}

// saveBaseCache returns a folder with what setup on the base leaves in ~/.cache. It installs the base if it must.
// The folder does not exist if that setup fails.
func (w *Workspace) saveBaseCache(ctx context.Context, baseKey string) (string, error) {
	// The commit is part of the name, since the cache may hold source that a run from another base must not read.
	saved := filepath.Join(w.path(baseCacheDir), text.Digest(baseKey, string(w.config.Base)))
	if _, err := os.Lstat(saved); err == nil {
		return saved, nil
	}
	w.stop()
	if _, err := w.rollBackHome(w.readHomeList()); err != nil {
		return "", err
	}
	if w.installed.Key != baseKey || w.installed.HomeCache != w.homeCacheDigest() {
		err := w.install(ctx, w.config.Base, baseKey, w.confineBaseSetup)
		if _, failed := errors.AsType[*SetupError](err); failed {
			return saved, nil // The change may be what mends the setup.
		} else if err != nil {
			return "", err
		}
	}
	if err := errors.Join(w.save(installed{}), disk.Empty(w.path(baseCacheDir))); err != nil {
		return "", err
	}
	cache := filepath.Join(w.Home(), homeCacheDir)
	if info, err := os.Lstat(cache); err == nil && info.IsDir() {
		return saved, os.Rename(cache, saved)
	}
	return saved, os.Mkdir(saved, 0o700)
}

// copyHomeCache fills ~/.cache, which must not exist, from a folder.
func (w *Workspace) copyHomeCache(from string) error {
	cache := filepath.Join(w.Home(), homeCacheDir)
	if os.CopyFS(cache, os.DirFS(from)) == nil {
		return nil
	}
	// Setup can do without the cache, but a tool may trust a part of one.
	return disk.RemoveAll(cache)
}

// homeCacheDigest changes whenever a file or a link in ~/.cache is added, changed or removed.
func (w *Workspace) homeCacheDigest() string {
	var entries []string
	// What cannot be read shows by its absence.
	_ = filepath.WalkDir(filepath.Join(w.Home(), homeCacheDir), func(path string, entry fs.DirEntry, _ error) error {
		var stat unix.Stat_t
		if entry != nil && !entry.IsDir() && unix.Lstat(path, &stat) == nil {
			entries = append(entries, fmt.Sprint(path, " ", stat.Size, stat.Ctim))
		}
		return nil
	})
	return text.Digest(entries...)
}
