package disk

import (
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"pawl/internal/text"
)

// Reserve is the number of bytes that Pawl and its commands leave free on a disk.
const Reserve = 512 << 20

// Free returns the number of free bytes on the file system that contains path, or zero if that is not known.
func Free(path string) uint64 {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil {
		return 0
	}
	return stat.Bavail * uint64(stat.Bsize)
}

// CheckSpace returns an error if writing size more bytes would leave less than [Reserve] free.
func CheckSpace(path string, size uint64) error {
	if free := Free(path); free < size+Reserve {
		return fmt.Errorf("the disk that holds %s has %s free, and Pawl keeps %s spare: free some space, as with %s",
			path, humanize.IBytes(free), humanize.IBytes(Reserve), text.Command("gc --older-than 0"))
	}
	return nil
}

// Usage returns the total size of the regular files under a directory. It skips whatever it cannot read.
func Usage(dir string) int64 {
	var total int64
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}
