package git

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Most steps change no file. The stat cache lets a checkpoint see that from the files' metadata, without starting git.

// maxStatCacheFiles is the number of files that can be examined in about the time that it takes to start git.
const maxStatCacheFiles = 1000

var (
	errTooManyFiles  = errors.New("there are too many files for the stat cache")
	errRecentChanges = errors.New("a file changed during the current tick of the clock")
)

// cleanStatus records a status check that found nothing to commit.
type cleanStatus struct {
	// statDigest is the result of [Checkout.statDigest] just before the check.
	statDigest     string
	includeIgnored bool
	// skipped describes the changed files that could not be committed.
	skipped []string
}

// appliesTo reports whether a new check would have the same result.
func (s cleanStatus) appliesTo(statDigest string, includeIgnored bool) bool {
	return statDigest != "" && statDigest == s.statDigest && includeIgnored == s.includeIgnored
}

// statDigest returns a digest that stays the same only while no file changes. It returns "" if it cannot be sure.
func (c *Checkout) statDigest() string {
	if c.large {
		return ""
	}
	now, err := fileSystemTime(c.gitDir)
	if err != nil {
		return ""
	}
	digest := sha256.New()
	fmt.Fprintln(digest, c.head, c.excludePatterns())
	agentRepo := c.agentRepoDir()
	count := 0
	err = filepath.WalkDir(c.Dir, func(file string, entry fs.DirEntry, err error) error {
		count++
		switch {
		case file == agentRepo && entry.IsDir():
			return fs.SkipDir
		case count > maxStatCacheFiles:
			return errTooManyFiles
		case err != nil:
			return err
		}
		var stat unix.Stat_t
		if err := unix.Lstat(file, &stat); err != nil {
			return err
		}
		switch {
		case entry.IsDir():
			fmt.Fprintf(digest, "%q %d\n", file, stat.Mode)
		case stat.Ctim.Nano() >= now:
			// The file could change again within this tick, and its change time would stay the same.
			return errRecentChanges
		default:
			// Unlike the modification time, the change time cannot be set by a program.
			fmt.Fprintf(digest, "%q %d %d\n", file, stat.Ino, stat.Ctim.Nano())
		}
		return nil
	})
	if err != nil {
		c.large = errors.Is(err, errTooManyFiles)
		return ""
	}
	return string(digest.Sum(nil))
}

// fileSystemTime returns the time in nanoseconds on the file system's clock, which is coarser than the system's clock.
// It reads the clock by updating the change time of a private directory.
func fileSystemTime(dir string) (int64, error) {
	if err := os.Chmod(dir, 0o700); err != nil {
		return 0, err
	}
	var stat unix.Stat_t
	if err := unix.Stat(dir, &stat); err != nil {
		return 0, err
	}
	return stat.Ctim.Nano(), nil
}
