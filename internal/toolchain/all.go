package toolchain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// all lists the toolchains. The order decides the order of setup commands, of gates and of directories on PATH,
// and all of those are part of stored digests. Add a toolchain after the last language and before the fallbacks.
var all = []*Toolchain{
	&goToolchain,
	&nodeToolchain,
	&pythonToolchain,
	&rustToolchain,
	&mavenToolchain,
	&gradleToolchain,
	&cmakeToolchain,
	&mesonToolchain,
	&makeToolchain,
	&commonToolchain,
	&jvmToolchain,
	&cToolchain,
	&preCommitToolchain,
	&otherToolchains,
}

// All returns every toolchain, in the order of detection. The caller must not modify the values.
func All() []*Toolchain { return slices.Clone(all) }

// Collect concatenates one list from every toolchain, in the order of [All].
func Collect[T any](list func(*Toolchain) []T) []T {
	var items []T
	for _, t := range all {
		items = append(items, list(t)...)
	}
	return items
}

// Regexp combines one list of regular expressions from every toolchain. The alternatives replace the %s in format.
// The result is compiled on first use, so that a command which does not need it starts no slower.
func Regexp(format string, list func(*Toolchain) []string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(fmt.Sprintf(format, "(?:"+strings.Join(Collect(list), "|")+")"))
	})
}

// compileOnce returns a regular expression that is compiled on first use.
func compileOnce(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
