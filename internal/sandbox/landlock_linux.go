package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"pawl/internal/sandbox/inside"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const noLoopback = "this system allows no network namespace, so under Landlock commands cannot use even loopback: " +
	"make bubblewrap work or allow unprivileged user namespaces (`pawl doctor` says more), or set `network: all`"

func landlocked(ctx context.Context) (*Sandbox, error) {
	abi, err := ll.LandlockGetABIVersion()
	// Version 1 forbids moving a file between folders, which every build does.
	if err != nil || abi < 2 {
		return nil, errors.New("this kernel has no usable Landlock: it takes Linux 5.19 or later, with landlock among its security modules")
	}
	box := landlockBox(abi, true)
	if box.try(ctx) == nil {
		return box, nil
	}
	box = landlockBox(abi, false)
	if err := box.try(ctx); err != nil {
		return nil, fmt.Errorf("the Landlock sandbox does not start: %w", err)
	}
	return box, nil
}

func landlockBox(abi int, namespace bool) *Sandbox {
	box := &Sandbox{Mode: Landlock, Gaps: landlockGaps(abi), ownLoopback: namespace}
	if !namespace {
		box.NoLoopback = noLoopback
	}
	box.command = func(self string, spec Spec) (*exec.Cmd, error) {
		p := spec.plan(spec.Temp)
		p.Readable, p.Writable = readable(Spec{Readable: slices.Concat(spec.Readable, spec.Unavoidable, []string{self})}), spec.Writable
		p.Restrict, p.Network, p.OwnNetwork = true, spec.Network, namespace && !spec.Network
		cmd, err := inside.Command(self, inside.Supervise, p)
		if p.OwnNetwork {
			attr := cmd.SysProcAttr
			attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNET
			attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
			attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
			attr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
		}
		return cmd, err
	}
	return box
}

func landlockGaps(abi int) []string {
	gaps := []string{
		"commands can see that other files exist and change their permissions and times, though not read or write them",
		"commands can see other processes' command lines, and share /dev/shm with them",
	}
	if abi < 3 {
		gaps = append(gaps, "commands can truncate other files")
	}
	if abi < 6 {
		gaps = append(gaps, "commands can signal your other processes")
	}
	if abi < 9 {
		gaps = append(gaps, "commands can connect to Unix sockets, such as Docker's or ssh-agent's, and act through them")
	}
	return gaps
}
