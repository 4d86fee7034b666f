package git

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/disk"
)

// attributesName is the name of the files in a working tree that give attributes to paths.
const attributesName = ".gitattributes"

func isAttributesFile(file string) bool { return path.Base(file) == attributesName }

// attributes are those attributes of one path that need more than git's own conversion.
type attributes struct {
	// filter names the path's filter driver, and encoding its encoding in a working tree. Both may be empty.
	filter, encoding string
}

// attributes returns the attributes of those of some paths that git may convert. With the option --cached, they come
// from the index and not from the working tree.
func (r runner) attributes(ctx context.Context, paths []string, options ...string) (map[string]attributes, error) {
	args := slices.Concat([]string{"check-attr", "-z", "--stdin"}, options,
		[]string{"filter", "working-tree-encoding", "text", "crlf", "eol", "ident"})
	out, err := r.runWithInput(ctx, joinNUL(paths), args...)
	byPath := map[string]attributes{}
	for fields := strings.Split(out, "\x00"); len(fields) >= 3; fields = fields[3:] {
		file, name, value := fields[0], fields[1], fields[2]
		if value == "unspecified" || value == "unset" || value == "" {
			continue
		}
		a := byPath[file]
		switch name {
		case "filter":
			a.filter = value
		case "working-tree-encoding":
			a.encoding = value
		}
		byPath[file] = a
	}
	return byPath, err
}

// untouchedFiles returns those of some files in the index that are in the working tree exactly as git would check them
// out. Git lists such a file as modified if it was committed against its attributes, such as with CRLF despite `text`.
func (r runner) untouchedFiles(ctx context.Context, files []string) ([]string, error) {
	if len(files) == 0 {
		return nil, nil
	}
	dir, err := os.MkdirTemp("", "pawl-checkout-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if _, err := r.runWithInput(ctx, joinNUL(files), "checkout-index", "--prefix="+dir+"/", "-z", "--stdin"); err != nil {
		return nil, err
	}
	differs := func(file string) bool { return !sameFile(filepath.Join(dir, file), filepath.Join(r.dir, file)) }
	return slices.DeleteFunc(slices.Clone(files), differs), nil
}

// sameFile reports whether two paths are regular files with the same content, and both or neither are executable.
func sameFile(a, b string) bool {
	infoA, errA := os.Lstat(a)
	infoB, errB := os.Lstat(b)
	if errA != nil || errB != nil || !infoA.Mode().IsRegular() || !infoB.Mode().IsRegular() {
		return false
	}
	if infoA.Size() != infoB.Size() || isExecutable(infoA) != isExecutable(infoB) {
		return false
	}
	dataA, errA := disk.ReadFile(os.OpenFile, a, MaxFileBytes)
	dataB, errB := disk.ReadFile(os.OpenFile, b, MaxFileBytes)
	return errA == nil && errB == nil && bytes.Equal(dataA, dataB)
}

func isExecutable(info os.FileInfo) bool { return info.Mode()&0o100 != 0 }
