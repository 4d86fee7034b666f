package workspace

import (
	"io/fs"
	"path/filepath"
	"strings"

	"pawl/internal/disk"
)

// homeList is the file that lists what setup left in the home folder.
const homeList = "home.list"

// listHome records what setup has just left in the home folder, so that the next run gets only that.
func (w *Workspace) listHome() error {
	var paths []string
	// A folder that cannot be read is listed without its content.
	_ = filepath.WalkDir(w.path("home"), func(path string, _ fs.DirEntry, _ error) error {
		paths = append(paths, path)
		return nil
	})
	return disk.WriteFiles(w.dir, map[string]string{homeList: strings.Join(paths, "\x00")})
}
