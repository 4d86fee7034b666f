package toolchain

import (
	"slices"
	"strings"
)

// Files are the files of a commit.
type Files struct {
	// Paths lists the files in sorted order.
	Paths []string
	// Read returns a file's text.
	Read func(path string) (string, error)
}

// Has reports whether any of the named files exists.
func (f Files) Has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(f.Paths, name)
		return found
	})
}

// In returns the files below a directory, with paths that are relative to it. The root is "".
func (f Files) In(dir string) Files {
	if dir == "" {
		return f
	}
	read := func(name string) (string, error) { return f.Read(dir + "/" + name) }
	return Files{Paths: pathsIn(f.Paths, dir), Read: read}
}

// hasDir reports whether there is a file below a directory.
func (f Files) hasDir(dir string) bool {
	i, _ := slices.BinarySearch(f.Paths, dir+"/")
	return i < len(f.Paths) && strings.HasPrefix(f.Paths[i], dir+"/")
}

// text returns the text of those of the named files that exist and can be read. It is for files that only give hints.
func (f Files) text(names ...string) string {
	var texts []string
	for _, name := range names {
		if !f.Has(name) {
			continue
		}
		if source, err := f.Read(name); err == nil {
			texts = append(texts, source)
		}
	}
	return strings.Join(texts, "\n")
}

// pathsIn returns those of some sorted paths that are below a directory, relative to that directory.
func pathsIn(sorted []string, dir string) []string {
	if dir == "" {
		return sorted
	}
	prefix := dir + "/"
	start, _ := slices.BinarySearch(sorted, prefix)
	var paths []string
	for _, file := range sorted[start:] {
		name, ok := strings.CutPrefix(file, prefix)
		if !ok {
			break
		}
		paths = append(paths, name)
	}
	return paths
}

// isBelow reports whether a path is below a directory. The root is "".
func isBelow(name, dir string) bool {
	if dir == "" {
		return name != ""
	}
	return len(name) > len(dir) && name[len(dir)] == '/' && strings.HasPrefix(name, dir)
}

// parentDir returns the directory that holds a path. The root is "".
func parentDir(name string) string { return name[:max(0, strings.LastIndexByte(name, '/'))] }

// byDepth orders paths so that those nearest to the root come first.
func byDepth(a, b string) int {
	if order := strings.Count(a, "/") - strings.Count(b, "/"); order != 0 {
		return order
	}
	return strings.Compare(a, b)
}
