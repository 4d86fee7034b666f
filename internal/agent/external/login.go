package external

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"pawl/internal/disk"
	"pawl/internal/secret"
)

// maxLoginBytes is the size of the largest login file that is read.
const maxLoginBytes = 1 << 20

// Login is a program's own login to its provider. The program and the commands that it runs can read the login.
type Login struct {
	// Home is the user's home directory.
	Home string
	// Files are relative to Home.
	Files []string
	// Env holds entries of the form NAME=VALUE.
	Env []string

	// copied holds the files as they were when they were last copied into the sandbox.
	copied map[string]string
}

// Read returns the contents of the login's files that exist, by name.
func (l *Login) Read() (map[string]string, error) {
	files := map[string]string{}
	for _, name := range l.Files {
		data, err := disk.ReadFile(os.OpenFile, filepath.Join(l.Home, name), maxLoginBytes)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		files[name] = string(data)
	}
	return files, nil
}

// Secrets returns the values in the login's files and variables that may be secret.
func (l *Login) Secrets() (values []string) {
	files, _ := l.Read() // A run that needs the files reports why they cannot be read.
	for _, content := range files {
		values = append(values, secretsIn(content)...)
	}
	for _, entry := range l.Env {
		_, value, _ := strings.Cut(entry, "=")
		values = append(values, value)
	}
	return values
}

// copyTo adds the login's files to the files for the program's home directory.
func (l *Login) copyTo(home map[string]string) (err error) {
	l.copied, err = l.Read()
	maps.Copy(home, l.copied)
	return err
}

// saveRenewed stores the login files that the program has renewed, because a renewal invalidates the old login.
// It accepts only JSON of the same shape, and skips a file that something else has changed in the meantime.
func (l *Login) saveRenewed(home map[string]string) error {
	current, err := l.Read()
	if err != nil {
		return err
	}
	for name, old := range l.copied {
		renewed := home[name]
		if renewed == old || current[name] != old || !isRenewal(old, renewed) {
			continue
		}
		path, err := filepath.EvalSymlinks(filepath.Join(l.Home, name))
		if err != nil {
			return err
		}
		if err := replaceFile(path, renewed); err != nil {
			return err
		}
	}
	return nil
}

// replaceFile replaces a file atomically, so that a crash leaves either the old content or the new content.
func replaceFile(path, content string) error {
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(content)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

// isRenewal reports whether a login has exactly the top-level keys of the old login, and has lost no nested value.
func isRenewal(old, renewed string) bool {
	if !gjson.Valid(old) || !gjson.Valid(renewed) {
		return false
	}
	before, after := gjson.Parse(old), gjson.Parse(renewed)
	return before.IsObject() && len(before.Map()) == len(after.Map()) && keepsValues(before, after)
}

// keepsValues reports whether after has every key of before, at any depth, and has emptied none of its strings.
func keepsValues(before, after gjson.Result) bool {
	if !before.IsObject() {
		return after.Exists() && (before.Str == "" || after.Str != "")
	}
	inner := after.Map()
	for key, value := range before.Map() {
		if !keepsValues(value, inner[key]) {
			return false
		}
	}
	return true
}

var longValue = regexp.MustCompile(`:\s*"([^"\s]{20,})"`)

// secretsIn returns the values in the content of a login file that may be secret.
func secretsIn(file string) (values []string) {
	if !json.Valid([]byte(file)) {
		return secret.Values(file)
	}
	for _, match := range longValue.FindAllStringSubmatch(file, -1) {
		values = append(values, match[1])
	}
	return values
}
