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

// seatbeltBase denies everything except what programs need in order to start. It allows no service that acts for the
// user, such as the keychain.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(allow ipc-posix-sem ipc-posix-shm)
(allow pseudo-tty)
(allow mach-lookup (global-name
  "com.apple.system.opendirectoryd.libinfo" "com.apple.system.notification_center" "com.apple.bsd.dirhelper"))
(allow file-read-metadata)
(allow file-read* file-map-executable (literal "/")
  (subpath "/System/Library" "/System/Cryptexes" "/System/Volumes/Preboot/Cryptexes")
  (subpath "/Library/Apple" "/Library/Developer")
  (literal "/Library/Preferences/com.apple.dt.Xcode.plist")
  (subpath "/bin" "/sbin" "/usr/bin" "/usr/sbin" "/usr/lib" "/usr/libexec" "/usr/share" "/usr/local" "/opt/homebrew")
  (subpath "/private/etc/ssl" "/private/var/db/timezone" "/private/var/select")
  (literal "/private/etc/passwd" "/private/etc/group" "/private/etc/hosts")
  (literal "/private/etc/services" "/private/etc/protocols" "/private/etc/localtime"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null" "/dev/zero" "/dev/random" "/dev/urandom" "/dev/dtracehelper") (subpath "/dev/fd"))
`

// seatbeltNetwork allows IP connections and name resolution.
const seatbeltNetwork = `(allow system-socket)
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow mach-lookup (global-name
  "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"))
`

// seatbeltCertificates allows the service that checks certificates, which Go programs and Apple's own tools depend on.
const seatbeltCertificates = `(allow mach-lookup (global-name "com.apple.trustd.agent"))
`

// seatbeltLoopback allows every port of the machine's loopback. Seatbelt cannot tell who listens on a port.
const seatbeltLoopback = `(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
`

func newSeatbelt(ctx context.Context, mode Mode) (*Sandbox, error) {
	if runtime.GOOS != "darwin" {
		return nil, errors.New("the Seatbelt sandbox needs macOS: set `sandbox: auto` in your configuration")
	}
	box := seatbeltSandbox(mode, findMacTools(ctx))
	if err := box.checkStarts(ctx); err != nil {
		return nil, fmt.Errorf("the Seatbelt sandbox does not start: %w", err)
	}
	return box, nil
}

// seatbeltSandbox returns the sandbox for [Seatbelt] or [SeatbeltLoopback].
func seatbeltSandbox(mode Mode, tools macTools) *Sandbox {
	box := &Sandbox{
		Mode:         mode,
		filtersPorts: true,
		Gaps: []string{
			"commands can see that other files exist, though not read or write them",
			"a process that detaches itself can outlive its command, though it stays confined, " +
				"and memory is not limited",
			"commands that may reach some hosts can have macOS fetch any URL that a certificate names",
		},
		adaptEnv: tools.adaptEnv,
		command: func(self string, spec Spec) (*exec.Cmd, error) {
			spec.Readable = slices.Concat(spec.Readable, spec.HiddenOrReadable, []string{self})
			if dir := tools.installation(); dir != "" {
				spec.Readable = append(spec.Readable, dir)
			}
			return seatbeltCommand(self, spec, mode)
		},
	}
	if mode == SeatbeltLoopback {
		box.Gaps = append(box.Gaps, "commands can reach every service that listens on this machine's loopback")
	} else {
		box.NoLoopbackHint = "Seatbelt has no private loopback interface, so commands cannot use loopback: " +
			"to open the machine's own, set `sandbox: seatbelt-loopback` in your configuration"
	}
	return box
}

func seatbeltCommand(self string, spec Spec, mode Mode) (*exec.Cmd, error) {
	cmd, err := inside.Command(self, inside.Serve, spec.helperConfig(spec.Temp))
	if err := errors.Join(err, writeMktempWrapper(spec.Temp)); err != nil {
		return nil, err
	}
	profile, parameters := seatbeltProfile(spec, mode)
	cmd.Path = sandboxExec
	cmd.Args = slices.Concat([]string{sandboxExec, "-p", profile}, parameters, cmd.Args)
	return cmd, nil
}

// seatbeltProfile returns a profile, and the arguments for sandbox-exec that define its paths. The paths are passed as
// parameters so that a file name cannot inject a rule.
func seatbeltProfile(spec Spec, mode Mode) (profile string, parameters []string) {
	rules := []string{seatbeltBase}
	add := func(action string, paths []string, operations ...string) {
		for _, path := range paths {
			// Seatbelt checks the target of a symbolic link.
			if target, err := filepath.EvalSymlinks(path); err == nil {
				name := fmt.Sprint("P", len(parameters))
				parameters = append(parameters, "-D"+name+"="+target)
				for _, operation := range operations {
					rules = append(rules, fmt.Sprintf("(%s %s (subpath (param %q)))\n", action, operation, name))
				}
			}
		}
	}
	add("allow", spec.Readable, "file-read* file-map-executable")
	add("deny", spec.Hidden, "file-read*") // A later rule overrides an earlier one.
	writable := append(slices.Clip(spec.Writable), spec.Temp)
	add("allow", writable, "file-read* file-write* file-map-executable", "network-bind network-outbound")
	if spec.Network {
		rules = append(rules, seatbeltNetwork)
	}
	if spec.Network || slices.ContainsFunc(spec.ForwardedPorts, func(p ForwardedPort) bool { return p.IsProxy }) {
		rules = append(rules, seatbeltCertificates)
	}
	if mode == SeatbeltLoopback {
		rules = append(rules, seatbeltLoopback)
	}
	for _, port := range spec.hostPorts {
		rules = append(rules, fmt.Sprintf("(allow network-outbound (remote tcp \"localhost:%d\"))\n", port))
	}
	return strings.Join(rules, ""), parameters
}
