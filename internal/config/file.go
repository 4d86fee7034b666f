// Package config reads the files that configure Pawl: the user's configuration, a repository's configuration, loops
// and specs. Every mistake is reported with its file and line.
//
// Each key is declared once, in a table next to the type that it fills in. The same table drives the YAML reader,
// the JSON schemas in schemas/ and the page docs/reference/configuration-keys.md. To add a key, add an entry to its
// table and run "go test ./internal/config -update".
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/disk"
	"pawl/internal/text"
)

// MaxFileSize is the size limit, in bytes, of every file that this package reads.
const MaxFileSize = 256 << 10

// Dir is the directory in a repository that contains its configuration, loops and specs.
const Dir = ".pawl"

// readDir is like [os.ReadDir], but treats a missing directory as empty.
func readDir(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// find returns the path of the entry in dir that has one of the given names in any letter case, or "" if there is
// none. It is an error if several entries match.
func find(dir string, names ...string) (string, error) {
	entries, err := readDir(dir)
	if err != nil {
		return "", err
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return !slices.Contains(names, strings.ToLower(e.Name()))
	})
	switch len(entries) {
	case 0:
		return "", nil
	case 1:
		return filepath.Join(dir, entries[0].Name()), nil
	default:
		return "", fmt.Errorf("%s has both %s and %s: keep one", dir, entries[0].Name(), entries[1].Name())
	}
}

// markdownName returns the lowercase name of a Markdown file without its extension. It reports false for other
// files, for a README, and for the hidden files that editors and archivers leave behind.
func markdownName(file string) (string, bool) {
	name, ok := strings.CutSuffix(strings.ToLower(file), ".md")
	return name, ok && name != "readme" && !strings.HasPrefix(name, ".")
}

// readText reads the text file at path. Errors refer to the file as name.
func readText(path, name string) (string, error) {
	open := func(_ string, flag int, perm fs.FileMode) (*os.File, error) { return os.OpenFile(path, flag, perm) }
	data, err := disk.ReadFile(open, name, MaxFileSize)
	if err != nil {
		return "", err
	}
	source, err := text.Decode(data)
	if err != nil || strings.ContainsAny(source, "\x00\uFFFD") {
		return "", fmt.Errorf("%s is not UTF-8 text: save it as UTF-8", name)
	}
	return source, nil
}

// loadConfig reads the config.yaml in dir into v and returns the file's name, or "" if there is no such file.
// The name is relative to root, unless root is empty.
func loadConfig(dir, root string, v value) (string, error) {
	path, err := find(dir, "config.yaml", "config.yml")
	if path == "" {
		return "", err
	}
	name := path
	if root != "" {
		name = strings.TrimPrefix(path, root+"/")
	}
	source, err := readText(path, name)
	if err != nil {
		return name, err
	}
	return name, decode(name, source, v.read)
}
