package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"pawl/internal/sandbox/inside"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// seatbeltBase denies all but what programs need in order to start. No service that acts for the user, such as the keychain, is listed.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(allow ipc-posix-sem ipc-posix-shm)
(allow pseudo-tty)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.notification_center" "com.apple.bsd.dirhelper"))
(allow file-read-metadata)
(allow file-read* file-map-executable (literal "/")
  (subpath "/System/Library" "/System/Cryptexes" "/System/Volumes/Preboot/Cryptexes" "/Library/Apple" "/Library/Developer" "/Applications/Xcode.app")
  (subpath "/bin" "/sbin" "/usr/bin" "/usr/sbin" "/usr/lib" "/usr/libexec" "/usr/share" "/usr/local" "/opt/homebrew")
  (subpath "/private/etc/ssl" "/private/var/db/timezone" "/private/var/select")
  (literal "/private/etc/passwd" "/private/etc/group" "/private/etc/hosts" "/private/etc/services" "/private/etc/protocols" "/private/etc/localtime"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/random" "/dev/urandom" "/dev/dtracehelper") (subpath "/dev/fd"))
`

const seatbeltNetwork = `(allow system-socket)
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"))
`

func seatbelt(ctx context.Context) (*Sandbox, error) {
	if runtime.GOOS != "darwin" {
		return nil, errors.New("the Seatbelt sandbox needs macOS: set `sandbox: auto` in your configuration")
	}
	box := &Sandbox{
		Mode: Seatbelt, filtersPorts: true,
		Gaps: []string{
			"commands can see that other files exist, though not read or write them",
			"a process that detaches itself can outlive its command, though it stays confined, and memory is not limited",
		},
		NoLoopback: "under Seatbelt loopback is the machine's, so commands cannot use it: set `network: all`",
		command: func(self string, spec Spec) (*exec.Cmd, error) {
			spec.Readable = slices.Concat(spec.Readable, spec.Unavoidable, []string{self})
			profile, parameters := seatbeltProfile(spec)
			cmd, err := inside.Command(self, inside.Serve, spec.plan(spec.Temp))
			cmd.Path, cmd.Args = sandboxExec, slices.Concat([]string{sandboxExec, "-p", profile}, parameters, cmd.Args)
			return cmd, err
		},
	}
	if err := box.try(ctx); err != nil {
		return nil, fmt.Errorf("the Seatbelt sandbox does not start: %w", err)
	}
	return box, nil
}

// seatbeltProfile returns a profile, and the arguments that give it its paths: as parameters, so that no name can add a rule.
func seatbeltProfile(spec Spec) (profile string, parameters []string) {
	rules := []string{seatbeltBase}
	allow := func(paths []string, operations ...string) {
		for _, path := range paths {
			// Seatbelt goes by where a link leads.
			if target, err := filepath.EvalSymlinks(path); err == nil {
				name := fmt.Sprint("P", len(parameters))
				parameters = append(parameters, "-D"+name+"="+target)
				for _, operation := range operations {
					rules = append(rules, fmt.Sprintf("(allow %s (subpath (param %q)))\n", operation, name))
				}
			}
		}
	}
	allow(spec.Readable, "file-read* file-map-executable")
	allow(append(slices.Clip(spec.Writable), spec.Temp), "file-read* file-write* file-map-executable", "network-bind network-outbound")
	if spec.Network {
		rules = append(rules, seatbeltNetwork)
	}
	for _, port := range spec.ports {
		rules = append(rules, fmt.Sprintf("(allow network-outbound (remote tcp \"localhost:%d\"))\n", port))
	}
	return strings.Join(rules, ""), parameters
}
