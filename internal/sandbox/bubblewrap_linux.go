package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"pawl/internal/disk"
	"pawl/internal/sandbox/inside"
)

const bubblewrapAdvice = "it needs version 0.8 or later and unprivileged user namespaces, " +
	"which on Ubuntu 24.04 require an AppArmor profile for bwrap, " +
	"and in a container a seccomp profile that allows them"

// selfInside is where this program is mounted.
const selfInside = "/run/pawl"

func newBubblewrap(ctx context.Context, path string) (*Sandbox, error) {
	bwrap, ok := disk.LookPath("bwrap", path)
	if !ok {
		return nil, errors.New("bubblewrap is not installed: install the package bubblewrap")
	}
	box := &Sandbox{
		Mode:        Bubblewrap,
		ownLoopback: true,
		selfPath:    selfInside,
		command:     func(self string, spec Spec) (*exec.Cmd, error) { return bubblewrapCommand(bwrap, self, spec) },
	}
	if err := box.checkStarts(ctx); err != nil {
		return nil, fmt.Errorf("bubblewrap does not start (%w): %s", err, bubblewrapAdvice)
	}
	return box, nil
}

func bubblewrapCommand(bwrap, self string, spec Spec) (*exec.Cmd, error) {
	// The temporary directories are on disk and all other mounts are read-only, so that no file can fill memory.
	tmp, err := os.MkdirTemp(spec.Temp, "tmp")
	if err != nil {
		return nil, err
	}
	shm, err := os.MkdirTemp(spec.Temp, "shm")
	if err != nil {
		return nil, err
	}
	args := []string{
		bwrap, "--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL",
		"--die-with-parent", "--new-session",
		// As process 1, the helper cannot be killed from inside, and its exit ends every other process.
		"--as-pid-1",
		"--proc", "/proc", "--dev", "/dev", "--bind", shm, "/dev/shm", "--bind", tmp, "/tmp",
		"--ro-bind", self, selfInside,
	}
	if spec.Network {
		args = append(args, "--share-net")
	}
	for _, path := range ReadablePaths(spec.Readable) {
		args = append(args, "--ro-bind", path, path)
		for _, file := range hiddenBelow(path, spec.Hidden) {
			args = append(args, "--ro-bind", os.DevNull, file)
		}
	}
	if spec.Home != "" {
		passwd := filepath.Join(spec.Temp, "passwd")
		if err := writePasswd(passwd, spec.Home); err != nil {
			return nil, err
		}
		args = append(args, "--ro-bind", passwd, "/etc/passwd")
	}
	for _, path := range spec.Writable {
		args = append(args, "--bind", path, filepath.Clean(path))
	}
	args = append(args, "--remount-ro", "/dev", "--remount-ro", "/", "--")

	cmd, err := inside.Command(selfInside, inside.Serve, spec.helperConfig("/tmp"))
	if err != nil {
		return nil, err
	}
	cmd.Path = bwrap
	cmd.Args = slices.Concat(args, cmd.Args)
	return cmd, nil
}
