package toolchain

import (
	"path"
	"regexp"
	"slices"
)

// These are parts of [SourceRules.NonCode] that several languages share.
const (
	slashComment = `//[^\n]*|/\*(?s:.*?)\*/`
	doubleQuoted = `"(?:\\(?s:.)|[^"\\\n])*"`
	singleQuoted = `'(?:\\.|[^'\\\n])*'`
)

// cSwaps are the [SourceRules.Swaps] of the languages that descend from C.
var cSwaps = map[string]string{
	"&&": "||", "||": "&&",
	"true": "false", "false": "true",
	"++": "--", "--": "++",
}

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

// plainPath matches a path that needs no quoting in a shell.
var plainPath = regexp.MustCompile(`^[\w./@+-]+$`)

// NarrowTests returns the part of a gate's command that tests one source file, or "" if that cannot be determined.
// paths are all the files of the commit.
func NarrowTests(command, file string, paths []string) string {
	t := ForSource(file)
	if t == nil || t.Tests.Narrow == nil || !plainPath.MatchString(file) {
		return ""
	}
	return t.Tests.Narrow(command, file, paths)
}
