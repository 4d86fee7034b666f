package toolchain

import (
	"path"
	"slices"
	"strings"
)

var lockfileSuffixes = []string{".lock", ".lockb", ".lockfile", "-lock.json", "-lock.yaml", "-shrinkwrap.json", ".sum"}

// IsLockfile reports whether a file is one that a package manager writes from a manifest.
func IsLockfile(file string) bool {
	name := path.Base(file)
	hasSuffix := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	return IsManifest(file) && slices.ContainsFunc(lockfileSuffixes, hasSuffix)
}
