package toolchain

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/run"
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
// paths are all the files of the commit, in sorted order. The result runs in the gate's directory.
func NarrowTests(gate run.Gate, file string, paths []string) string {
	t := ForSource(file)
	if t == nil || t.Tests.Narrow == nil || !isBelow(file, gate.Dir) {
		return ""
	}
	file = strings.TrimPrefix(file[len(gate.Dir):], "/")
	if !plainPath.MatchString(file) {
		return ""
	}
	return t.Tests.Narrow(gate.Run, file, pathsIn(paths, gate.Dir))
}
