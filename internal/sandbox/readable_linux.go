package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"pawl/internal/disk"
)

// systemGlobs match the files that programs need in order to run. They do not include all of /etc, where users keep
// credentials, or all of /usr, where some keep projects.
const systemGlobs = `
	/bin /sbin /lib /lib32 /lib64
	/usr/bin /usr/sbin /usr/lib* /usr/include /usr/share /usr/local /usr/*-linux-*
	/nix/store /snap /home/linuxbrew/.linuxbrew
	/sys/devices/system/cpu /sys/fs/cgroup
	/etc/alternatives /etc/ld.so.* /etc/os-release /etc/debian_version /etc/localtime /etc/mime.types
	/etc/passwd /etc/group /etc/hosts /etc/nsswitch.conf /etc/resolv.conf /etc/services /etc/protocols
	/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/crypto-policies
	/etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf /etc/pki/ca-trust
	/etc/fonts /etc/java* /etc/python3* /etc/perl /etc/chromium*
	/etc/maven/m2.conf /etc/maven/logging /etc/maven/toolchains.xml /etc/m2.conf /etc/pki/java`

var systemPaths = sync.OnceValue(func() (paths []string) {
	for glob := range strings.FieldsSeq(systemGlobs) {
		matches, _ := filepath.Glob(glob)
		paths = append(paths, matches...)
	}
	return paths
})

// ReadablePaths returns the system's paths and the given ones, together with the targets of their symbolic links. It
// leaves out paths that do not exist, and paths that are inside another.
func ReadablePaths(paths []string) []string {
	var all, kept []string
	for _, path := range slices.Concat(systemPaths(), paths) {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			all = append(all, filepath.Clean(path), target)
		}
	}
	slices.Sort(all)
	for _, path := range all {
		if !slices.ContainsFunc(kept, func(dir string) bool { return disk.Within(dir, path) }) {
			kept = append(kept, path)
		}
	}
	return kept
}

// hiddenBelow returns the paths by which a readable path leads to any of the hidden files.
func hiddenBelow(readable string, hidden []string) []string {
	var paths []string
	for _, file := range hidden {
		dir, dirErr := filepath.EvalSymlinks(readable)
		target, targetErr := filepath.EvalSymlinks(file)
		if dirErr == nil && targetErr == nil && disk.Within(dir, target) {
			paths = append(paths, filepath.Join(readable, strings.TrimPrefix(target, dir)))
		}
	}
	return paths
}

// withoutHidden replaces each directory above a hidden file with its other entries, because Landlock can only allow.
func withoutHidden(readable, hidden []string) []string {
	var kept []string
	for _, path := range readable {
		if hiddenBelow(path, hidden) == nil {
			kept = append(kept, path)
			continue
		}
		entries, _ := os.ReadDir(path) // The hidden file itself has none.
		for _, entry := range entries {
			// A rule for a link would allow its target, which may be anywhere.
			if entry.Type() != fs.ModeSymlink {
				kept = append(kept, withoutHidden([]string{filepath.Join(path, entry.Name())}, hidden)...)
			}
		}
	}
	return kept
}
