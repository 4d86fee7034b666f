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
	// The strongest form that starts is taken.
	for _, namespace := range []bool{true, false} {
		for _, broker := range []inside.Broker{inside.FullBroker, inside.FileBroker, inside.NoBroker} {
			box := landlockBox(abi, namespace, broker)
			if err = box.try(ctx); err == nil {
				return box, nil
			}
		}
	}
	return nil, fmt.Errorf("the Landlock sandbox does not start: %w", err)
}

func landlockBox(abi int, namespace bool, broker inside.Broker) *Sandbox {
	box := &Sandbox{Mode: Landlock, Gaps: landlockGaps(abi, broker), ownLoopback: namespace, filtersPorts: broker == inside.FullBroker}
	if broker != inside.NoBroker {
		box.trial = "command -p chmod 700 . || exit; " // A system may forbid reading the memory of a command.
	}
	if !namespace {
		box.NoLoopback = noLoopback
	}
	box.command = func(self string, spec Spec) (*exec.Cmd, error) {
		p := spec.plan(spec.Temp)
		p.Readable, p.Writable = readable(Spec{Readable: slices.Concat(spec.Readable, spec.Unavoidable, []string{self})}), spec.Writable
		p.Restrict, p.Network, p.OwnNetwork = true, spec.Network, namespace && !spec.Network
		p.Landlock, p.Broker, p.Ports = abi, broker, spec.ports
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

func landlockGaps(abi int, broker inside.Broker) []string {
	gaps := []string{
		"commands can see that other files exist, though not read or write them",
		"commands can see other processes' command lines, and open their files in /dev/shm by name",
	}
	if broker == inside.NoBroker {
		gaps = append(gaps, "commands can change the permissions and times of your other files")
	}
	if abi < inside.ScopesSignals && broker == inside.NoBroker {
		gaps = append(gaps, "commands can signal your other processes")
	} else if abi < inside.ScopesSignals {
		gaps = append(gaps, "commands can have SIGIO sent to your other processes")
	}
	return gaps
}
