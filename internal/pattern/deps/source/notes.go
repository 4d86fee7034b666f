package source

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"pawl/internal/disk"
	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/text"
)

var (
	// notesFile matches the names that release notes have.
	notesFile = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(^|/)(change[-_]?log|changes|history|news|releases?([-_]?notes)?|whats[-_]?new)` +
			`([-_.]v?\d[\w.]*)?(\.(md|markdown|rst|txt|adoc))?$`)
	})
	// versionHeading matches a line that starts the entry for a release, such as "## [1.2.0] - 2020-01-01",
	// "1.2.0 / 2020-01-01", "Version 1.2" or "# name v1.2.0". One of its groups is the version.
	versionHeading = sync.OnceValue(func() *regexp.Regexp {
		const (
			marked  = `(?:#{1,4}|={1,4})\s+(?:<[^>]*>\s*)*[^\d]{0,40}?(?:\d{4}-\d\d-\d\d[^\d]{1,15}?)?`
			named   = `[a-z][\w.-]* `
			plain   = `[*_\[` + "`" + `]*(?:\d{4}-\d\d-\d\d\W{1,4})?(?:(?:version|release|changes in|what's new in)\s+)?`
			version = `\bv?(\d+(?:\.\d+)+(?:[-.]?(?:alpha|beta|rc|dev|post|a|b)[.\d]*)?)`
		)
		return regexp.MustCompile(`(?i)^(?:` + marked + version + `|` + plain + version + `(?:$|[\]:*_` + "`" +
			`]|\s+(?:$|[-–—/(\[<\d]))|` + named + version + ` \(\d{4}-\d\d-\d\d\)$)`)
	})
)

// Notes are the entries of a package's release notes between two versions. They are the author's text, not Pawl's.
type Notes struct {
	// File is the path of the notes in the release's directory. It is a directory if each release has a file.
	File string
	// Text has the entries in the order of the file.
	Text string
}

// NotesSince returns the entries for the versions above from, up to the release's own. If they are longer than about
// limit bytes, it leaves out the middle. The text is empty if the release has no notes, or none for those versions.
func (r Release) NotesSince(e ecosystem.Ecosystem, from string, limit int) Notes {
	root, err := os.OpenRoot(r.Dir)
	if err != nil {
		return Notes{}
	}
	defer root.Close()
	for _, pattern := range []string{"*", "doc*/*", "doc*/*/*", "META-INF/*"} {
		files, _ := fs.Glob(root.FS(), pattern) // The patterns are valid.
		for _, file := range files {
			if !notesFile().MatchString(file) {
				continue
			}
			if entries := cutEntries(e, readText(root, file), from, r.Version); entries != "" {
				return Notes{File: file, Text: text.TruncateMiddle(entries, limit)}
			}
		}
	}
	return r.notesByRelease(root, e, from, limit)
}

// notesByRelease is [Release.NotesSince] for a package that has a file for each release, named after its version.
func (r Release) notesByRelease(root *os.Root, e ecosystem.Ecosystem, from string, limit int) Notes {
	files, _ := fs.Glob(root.FS(), "doc*/release*/[0-9]*.*") // The pattern is valid.
	versionOf := func(file string) string { return e.FromOSV(strings.TrimSuffix(path.Base(file), path.Ext(file))) }
	files = slices.DeleteFunc(files, func(file string) bool { return !isBetween(e, versionOf(file), from, r.Version) })
	if len(files) == 0 {
		return Notes{}
	}
	slices.SortFunc(files, func(a, b string) int { return e.Compare(versionOf(b), versionOf(a)) })
	entries := text.NewHeadTailBuffer(limit)
	for _, file := range files {
		fmt.Fprintln(entries, readText(root, file))
	}
	return Notes{File: path.Dir(files[0]), Text: strings.TrimSpace(entries.String())}
}

// readText returns the text of a file, without control characters. What cannot be read, such as a directory, is empty.
func readText(root *os.Root, file string) string {
	data, _ := disk.ReadFile(root.OpenFile, file, maxFile)
	content, _ := text.Decode(data)
	return text.StripControl(content)
}

// isBetween reports whether a version is above from, and not above to.
func isBetween(e ecosystem.Ecosystem, version, from, to string) bool {
	return e.Compare(version, e.WithoutLocal(from)) > 0 && e.Compare(version, e.WithoutLocal(to)) <= 0
}

// cutEntries returns the entries of release notes for the versions above from, up to and including to.
// The entries may be in any order.
func cutEntries(e ecosystem.Ecosystem, notes, from, to string) string {
	var (
		entries         strings.Builder
		wanted, inFence bool
		// depth is the level of the heading that started the current entry.
		depth int
	)
	for line := range strings.Lines(notes) {
		if strings.HasPrefix(line, "```") {
			inFence = !inFence
		}
		if version, level := headingVersion(line); version != "" && !inFence && (!wanted || level <= depth || isBare(line)) {
			wanted, depth = isBetween(e, e.FromOSV(version), from, to), level
		}
		if wanted {
			entries.WriteString(line)
		}
	}
	return strings.TrimSpace(entries.String())
}

// headingVersion returns the version whose entry a line starts, or "", with the level of the line as a heading.
func headingVersion(line string) (version string, level int) {
	const maxHeading = 300
	line = strings.TrimRight(line, " \t\r\n")
	if len(line) > maxHeading {
		return "", 0
	}
	match := versionHeading().FindStringSubmatch(line)
	if match == nil {
		return "", 0
	}
	return strings.TrimRight(match[1]+match[2]+match[3], "."), len(line) - len(strings.TrimLeft(line, "#="))
}

// isBare reports whether a heading starts with its version. Such a heading starts an entry even if it is below the
// heading of another, as patch releases often are. "### Support for Python 3.12" does not.
func isBare(heading string) bool {
	rest := strings.TrimLeft(strings.ReplaceAll(heading, "<small>", ""), "#= [vV")
	return rest != "" && rest[0] >= '0' && rest[0] <= '9'
}
