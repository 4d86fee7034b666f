package toolchain

import (
	"path"
	"slices"
)

// ForSource returns the toolchain of a source file, or nil if the file is not source.
func ForSource(file string) *Toolchain {
	extension := path.Ext(file)
	for _, t := range all {
		if slices.Contains(t.Source.Extensions, extension) {
			return t
		}
	}
	return nil
}

// IsTestModule reports whether the code compiles a file only for tests. read returns "" for a missing file.
func IsTestModule(file string, read func(file string) string) bool {
	t := ForSource(file)
	return t != nil && t.Source.IsTestModule != nil && t.Source.IsTestModule(file, read)
}

// BuildTests returns the command that fills the cache with the build of a gate's tests, or "" if none is needed.
func BuildTests(command string) string {
	for _, t := range all {
		if t.Tests.BuildTests == nil {
			continue
		}
		if build := t.Tests.BuildTests(command); build != "" {
			return build
		}
	}
	return ""
}

var (
	incremental = Regexp(`^%s$`, func(t *Toolchain) []string { return t.Tests.Incremental })
	linter      = Regexp(`\b%s\b`, func(t *Toolchain) []string { return t.Audit.Linters })
	testRunner  = Regexp(`\b%s\b`, func(t *Toolchain) []string { return t.Audit.TestRunners })
)

// Linter returns the first linter or type checker that some commands run, or "".
func Linter(commands string) string { return linter().FindString(commands) }

// RunsTests reports whether some commands run tests.
func RunsTests(commands string) bool { return testRunner().MatchString(commands) }

// IsIncremental reports whether a gate's command may run on top of the build of slightly different source.
func IsIncremental(command string) bool { return incremental().MatchString(command) }
