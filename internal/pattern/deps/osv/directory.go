package osv

import (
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

const maxRecordSize = 16 << 20

// Database is a local copy of OSV records, indexed by package. The keys have no version.
type Database map[Package][]*Record

// ReadDir reads the records in a directory tree. On an error it also returns the records that it could read.
func ReadDir(dir string) (Database, error) {
	records, err := readRecords(dir)
	db := Database{}
	for _, r := range records {
		for _, a := range r.Affected {
			key := Package{Ecosystem: a.Package.Ecosystem, Name: a.Package.Ecosystem.Canonical(a.Package.Name)}
			db[key] = slices.Compact(append(db[key], r))
		}
	}
	return db, err
}

// Covers reports whether the database has any record for an ecosystem.
func (db Database) Covers(e ecosystem.Ecosystem) bool {
	for p := range db {
		if p.Ecosystem == e {
			return true
		}
	}
	return false
}

// Match returns the records that affect each package.
func (db Database) Match(packages []Package) Matches {
	matches := Matches{}
	for _, p := range packages {
		for _, r := range db[Package{Ecosystem: p.Ecosystem, Name: p.Name}] {
			if r.Affects(p) {
				matches[p] = append(matches[p], r)
			}
		}
	}
	return matches
}

func readRecords(dir string) ([]*Record, error) {
	var names []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := strings.HasPrefix(entry.Name(), ".") // Archivers leave hidden files beside the real ones.
		if !entry.IsDir() && !hidden && strings.EqualFold(filepath.Ext(name), ".json") {
			names = append(names, name)
		}
		return nil
	})
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	}
	if len(names) == 0 {
		return nil, errors.New("it contains no records: put OSV's JSON files in it, unzipped")
	}

	records := make([]*Record, len(names))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		group.Go(func() error {
			records[i] = readRecord(filepath.Join(dir, name))
			return nil
		})
	}
	_ = group.Wait() // The goroutines return no errors.

	var invalid []string
	for i, record := range records {
		if record == nil {
			invalid = append(invalid, names[i])
		}
	}
	records = slices.DeleteFunc(records, func(r *Record) bool { return r == nil })
	if invalid != nil {
		return records, errors.New("these are not OSV records: " + text.List(invalid))
	}
	return records, nil
}

// readRecord returns nil if the file is unreadable or is not a record.
func readRecord(file string) *Record {
	data, err := disk.ReadFile(os.OpenFile, file, maxRecordSize)
	if err != nil {
		return nil
	}
	source, err := text.Decode(data)
	if err != nil {
		return nil
	}
	var record Record
	if json.Unmarshal([]byte(source), &record) != nil || record.ID == "" {
		return nil
	}
	return &record
}
