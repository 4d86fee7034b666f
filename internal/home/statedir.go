package home

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"pawl/internal/disk"
	"pawl/internal/lock"
	"pawl/internal/text"
)

// SpareSize is the disk space that is held back. It is enough to open the ledger and start a collection on a full disk.
const SpareSize = 1 << 20

// StateDir is the path of the state directory. Its methods define the directory's layout, which must not change.
type StateDir string

// Path returns the path of the directory itself.
func (d StateDir) Path() string { return string(d) }

func (d StateDir) join(elements ...string) string {
	return filepath.Join(append([]string{string(d)}, elements...)...)
}

// LedgerFile returns the path of the SQLite ledger.
func (d StateDir) LedgerFile() string { return d.join("ledger.db") }

// LedgerMarkerPath returns the file that shows that the directory has had a ledger. It is beside the directory, so that
// it survives the directory's removal.
func (d StateDir) LedgerMarkerPath() string { return string(d) + ".used" }

// Locks returns the locks of a machine that is not part of a fleet.
func (d StateDir) Locks() lock.Dir { return lock.Dir(d.join("locks")) }

// ReposDir returns the parent of every [StateDir.RepoDir].
func (d StateDir) ReposDir() string { return d.join("repos") }

// RepoDir returns the directory that has a repository's store and workspaces.
func (d StateDir) RepoDir(key string) string { return d.join("repos", text.Digest(key)[:12]) }

// StoreDir returns the git store inside a [StateDir.RepoDir].
func (d StateDir) StoreDir(repoDir string) string { return filepath.Join(repoDir, "git") }

// RepoLock returns the lock file of a [StateDir.RepoDir]. Sessions share the lock, and a collection takes it alone.
func (d StateDir) RepoLock(repoDir string) string {
	return d.join("repo-" + filepath.Base(repoDir) + ".lock")
}

// CloneDir returns the directory of this machine's clone of a fleet's repository.
func (d StateDir) CloneDir(key string) string {
	return d.join("clones", path.Clean("/"+strings.ReplaceAll(key, ":", "_")))
}

// DeclaredDir returns the parent of every [StateDir.DeclarationsDir].
func (d StateDir) DeclaredDir() string { return d.join("declared") }

// DeclarationsLock returns the lock file of [StateDir.DeclaredDir]. Services share the lock.
func (d StateDir) DeclarationsLock() string { return d.join("declared.lock") }

// DeclarationsDir returns the directory for a copy of the declarations that have a digest.
func (d StateDir) DeclarationsDir(digest string) string {
	return filepath.Join(d.DeclaredDir(), digest[:16])
}

// ForgeCacheDir returns the directory that has the last responses of forges.
func (d StateDir) ForgeCacheDir() string { return d.join("forge-cache") }

// CollectionStamp returns the file whose modification time is the time of the last daily collection.
func (d StateDir) CollectionStamp() string { return d.join("collected") }

// ReserveDiskSpace holds some disk space back while there is plenty, and frees that space when the disk is full.
func (d StateDir) ReserveDiskSpace() {
	spare := d.join("spare")
	_, err := os.Stat(spare)
	if free := disk.Free(d.Path()); free < SpareSize {
		_ = os.Remove(spare) // The file may already be gone.
	} else if err != nil && free > 16*SpareSize {
		_ = os.WriteFile(spare, make([]byte, SpareSize), 0o600) // The file matters only on a full disk.
	}
}
