package osv

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"pawl/internal/disk"
	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/text"
)

const maxRecord = 16 << 20

// Folder holds records by the package that they are about, with no version.
type Folder map[Package][]*Record

// ReadFolder reads the records in a folder and under it. With an error it returns those that could be read.
func ReadFolder(dir string) (Folder, error) {
	records, err := readFolder(dir)
	folder := Folder{}
	for _, r := range records {
		for _, a := range r.Affected {
			key := Package{Ecosystem: a.Package.Ecosystem, Name: a.Package.Ecosystem.Canonical(a.Package.Name)}
			folder[key] = slices.Compact(append(folder[key], r))
		}
	}
	return folder, err
}

// Covers reports whether the folder has any record for an ecosystem.
func (f Folder) Covers(e ecosystem.Ecosystem) bool {
	for p := range f {
		if p.Ecosystem == e {
			return true
		}
	}
	return false
}

// Match returns the records that affect each package.
func (f Folder) Match(packages []Package) Matches {
	matches := Matches{}
	for _, p := range packages {
		for _, r := range f[Package{Ecosystem: p.Ecosystem, Name: p.Name}] {
			if r.Affects(p) {
				matches[p] = append(matches[p], r)
			}
		}
	}
	return matches
}

func readFolder(dir string) ([]*Record, error) {
	var files []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		// Archivers leave hidden files beside the real ones.
		if err == nil && !entry.IsDir() && strings.EqualFold(filepath.Ext(name), ".json") && !strings.HasPrefix(entry.Name(), ".") {
			files = append(files, name)
		}
		return err
	})
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	} else if len(files) == 0 {
		return nil, errors.New("it holds no record: put OSV's JSON files in it, unzipped")
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	records, broken := make([]*Record, len(files)), make([]string, len(files))
	for i, name := range files {
		group.Go(func() error {
			if records[i] = readRecord(filepath.Join(dir, name)); records[i] == nil {
				broken[i] = name
			}
			return nil
		})
	}
	err = group.Wait()
	if broken = slices.DeleteFunc(broken, func(name string) bool { return name == "" }); len(broken) > 0 {
		err = errors.New("these are not OSV records: " + text.List(broken))
	}
	return slices.DeleteFunc(records, func(r *Record) bool { return r == nil }), err
}

func readRecord(file string) *Record {
	var record Record
	data, err := disk.ReadFile(os.OpenFile, file, maxRecord)
	source, decodeErr := text.Decode(data)
	if cmp.Or(err, decodeErr, json.Unmarshal([]byte(source), &record)) != nil || record.ID == "" {
		return nil
	}
	return &record
}
