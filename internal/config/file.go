// Package config reads declarations: the user's configuration, a repository's
// configuration, and loop files. Every mistake is reported with its file and line.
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

// MaxFile is the size of the largest declaration.
const MaxFile = 256 << 10

// Dir is the folder of a repository that holds its declarations.
const Dir = ".pawl"

// find returns the one entry of a folder that has one of some names, in any letter case.
func find(dir string, names ...string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !slices.Contains(names, strings.ToLower(e.Name())) })
	switch len(entries) {
	case 0:
		return "", nil
	case 1:
		return filepath.Join(dir, entries[0].Name()), nil
	default:
		return "", fmt.Errorf("%s has both %s and %s: keep one", dir, entries[0].Name(), entries[1].Name())
	}
}

// readText reads a declaration. name is what the user calls the file.
func readText(path, name string) (string, error) {
	data, err := disk.ReadFile(func(_ string, flag int, perm fs.FileMode) (*os.File, error) { return os.OpenFile(path, flag, perm) }, name, MaxFile)
	if err != nil {
		return "", err
	}
	source, err := text.Decode(data)
	if err != nil || strings.ContainsAny(source, "\x00\uFFFD") {
		return "", fmt.Errorf("%s is not UTF-8 text: save it as UTF-8", name)
	}
	return source, nil
}

// loadConfig reads the config.yaml of a folder, if it has one, and returns its path.
// Messages name it relative to root, if it lies there.
func loadConfig(dir, root string, schema reader) (string, error) {
	path, err := find(dir, "config.yaml", "config.yml")
	if path == "" {
		return "", err
	}
	name := strings.TrimPrefix(path, root+"/")
	if root == "" {
		name = path
	}
	source, err := readText(path, name)
	if err != nil {
		return name, err
	}
	return name, decode(name, source, schema)
}
