package depstest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// files returns the files of a release's archive: some standard ones, and those of its attribute file.
func (r release) files(standard map[string]string) map[string]string {
	for _, file := range r.attributes["file"] {
		name, content, _ := strings.Cut(file, ":")
		standard[name] = strings.ReplaceAll(content, `\n`, "\n")
	}
	return standard
}

// ranges returns the values of an attribute that have the form NAME@RANGE, by name.
func (r release) ranges(attribute string) map[string]string {
	ranges := map[string]string{}
	for _, value := range r.attributes[attribute] {
		at := strings.LastIndex(value, "@")
		ranges[value[:at]] = value[at+1:]
	}
	return ranges
}

// formatDependencies formats the name and the range of each of a release's dependencies, in order of name.
func (r release) formatDependencies(format string) string {
	var lines strings.Builder
	required := r.ranges("dep")
	for _, name := range slices.Sorted(maps.Keys(required)) {
		fmt.Fprintf(&lines, format, name, required[name])
	}
	return lines.String()
}

// Zip returns a zip file that has some files, each with a prefix before its name.
func Zip(prefix string, files map[string]string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		w, err := archive.Create(prefix + name)
		must(err)
		fmt.Fprint(w, files[name])
	}
	must(archive.Close())
	return out.Bytes()
}

// tarball is like [Zip] for a gzipped tar file.
func tarball(prefix string, files map[string]string) []byte {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		must(archive.WriteHeader(&tar.Header{Name: prefix + name, Mode: 0o644, Size: int64(len(files[name]))}))
		fmt.Fprint(archive, files[name])
	}
	must(archive.Close())
	must(compressed.Close())
	return out.Bytes()
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
