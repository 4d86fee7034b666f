package sandbox

import (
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
	/etc/fonts /etc/java* /etc/python3* /etc/perl /etc/chromium*`

var systemPaths = sync.OnceValue(func() (paths []string) {
	for glob := range strings.FieldsSeq(systemGlobs) {
		matches, _ := filepath.Glob(glob)
		paths = append(paths, matches...)
	}
	return paths
})

// readablePaths returns the system's paths and the given ones, together with the targets of their symbolic links. It
// leaves out paths that do not exist, and paths that are inside another.
func readablePaths(paths []string) []string {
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
