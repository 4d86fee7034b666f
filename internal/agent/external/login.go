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

// Secrets returns what may be secret in its files and variables.
func (l *Login) Secrets() (values []string) {
	files, _ := l.Read() // A run that needs them tells why they cannot be read.
	for _, content := range files {
		values = append(values, Secrets(content)...)
	}
	for _, entry := range l.Env {
		_, value, _ := strings.Cut(entry, "=")
		values = append(values, value)
	}
	return values
}

func (l *Login) lend(to map[string]string) (err error) {
	l.lent, err = l.Read()
	maps.Copy(to, l.lent)
	return err
}

// takeBack keeps a login that the program has renewed, as that makes the old one worthless.
// It takes only JSON of the same shape, and leaves a file that something else has changed meanwhile.
func (l *Login) takeBack(files map[string]string) error {
	now, err := l.Read()
	for name, was := range l.lent {
		if renewed := files[name]; err == nil && renewed != was && now[name] == was && renews(was, renewed) {
			path, linkErr := filepath.EvalSymlinks(filepath.Join(l.Home, name))
			if linkErr != nil {
				return linkErr
			}
			err = replaceFile(path, renewed)
		}
	}
	return err
}

// replaceFile leaves the old content or the new, whenever the machine stops.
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

// renews reports whether a login has the keys of an earlier one, and no others, and has lost nothing below them.
func renews(was, now string) bool {
	before, after := gjson.Parse(was), gjson.Parse(now)
	return gjson.Valid(was) && gjson.Valid(now) && before.IsObject() && len(before.Map()) == len(after.Map()) && keeps(before, after)
}

func keeps(before, after gjson.Result) bool {
	if !before.IsObject() {
		return after.Exists() && (before.Str == "" || after.Str != "")
	}
	inner := after.Map()
	for key, value := range before.Map() {
		if !keeps(value, inner[key]) {
			return false
		}
	}
	return true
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
