package external

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"

	"pawl/internal/disk"
	"pawl/internal/secret"
)

const maxLogin = 1 << 20

// Login is a program's own, which it and its commands can read.
type Login struct {
	// Files are under Home, the user's. Env holds whole entries.
	Home  string
	Files []string
	Env   []string

	lent map[string]string
}

// Read returns the content of those files that exist.
func (l *Login) Read() (map[string]string, error) {
	files := map[string]string{}
	for _, name := range l.Files {
		if data, err := disk.ReadFile(os.OpenFile, filepath.Join(l.Home, name), maxLogin); err == nil {
			files[name] = string(data)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}

func (l *Login) lend(to map[string]string) (err error) {
	l.lent, err = l.Read()
	maps.Copy(to, l.lent)
	return err
}

// takeBack keeps a login that the program has renewed, as that makes the old one worthless.
// It takes only JSON with the same keys, and leaves a file that something else has changed meanwhile.
func (l *Login) takeBack(files map[string]string) error {
	now, err := l.Read()
	for name, was := range l.lent {
		if renewed := files[name]; err == nil && renewed != was && now[name] == was && sameKeys(was, renewed) {
			path, linkErr := filepath.EvalSymlinks(filepath.Join(l.Home, name))
			if linkErr != nil {
				return linkErr
			}
			if err = os.WriteFile(path+".new", []byte(renewed), 0o600); err == nil {
				err = os.Rename(path+".new", path)
			}
		}
	}
	return err
}

func sameKeys(a, b string) bool {
	var first, second map[string]json.RawMessage
	return errors.Join(json.Unmarshal([]byte(a), &first), json.Unmarshal([]byte(b), &second)) == nil &&
		maps.EqualFunc(first, second, func(json.RawMessage, json.RawMessage) bool { return true })
}

var longValue = regexp.MustCompile(`:\s*"([^"\s]{20,})"`)

// Secrets returns what may be secret in a login's file.
func Secrets(file string) (values []string) {
	if !json.Valid([]byte(file)) {
		return secret.Values(file)
	}
	for _, match := range longValue.FindAllStringSubmatch(file, -1) {
		values = append(values, match[1])
	}
	return values
}
