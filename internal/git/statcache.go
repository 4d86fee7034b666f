package git

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// fewFiles is how many can be looked over in about the time that it takes to start git.
const fewFiles = 1000

// glance returns a digest that is the same only while no file has changed, or nothing if it cannot tell.
// Most steps change none, and this spares them a run of git.
func (c *Checkout) glance() string {
	// A file can change twice within one tick of the file system's clock, so only those from before this tick are trusted.
	var now unix.Stat_t
	if c.crowded || os.Chmod(c.gitDir, 0o700) != nil || unix.Stat(c.gitDir, &now) != nil {
		return ""
	}
	digest, count := sha256.New(), 0
	fmt.Fprintln(digest, c.head, c.exclusions())
	err := filepath.WalkDir(c.Dir, func(file string, entry fs.DirEntry, err error) error {
		var stat unix.Stat_t
		switch count++; {
		case file == c.Dir+"/.git" && entry.IsDir():
			return fs.SkipDir
		case err != nil, count > fewFiles, unix.Lstat(file, &stat) != nil:
			c.crowded = count > fewFiles
			return fs.ErrInvalid
		case entry.IsDir():
			fmt.Fprintf(digest, "%q %d\n", file, stat.Mode)
		case stat.Ctim.Nano() >= now.Ctim.Nano():
			return fs.ErrInvalid
		default:
			// Unlike the time of modification, no program can set this one.
			fmt.Fprintf(digest, "%q %d %d\n", file, stat.Ino, stat.Ctim.Nano())
		}
		return nil
	})
	if err != nil {
		return ""
	}
	return string(digest.Sum(nil))
}
