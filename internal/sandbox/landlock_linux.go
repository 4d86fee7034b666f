package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"pawl/internal/sandbox/inside"
	"pawl/internal/text"
)

var noLoopback = "this system allows no network namespace, so under Landlock commands cannot use even loopback: " +
	"make bubblewrap work or allow unprivileged user namespaces (" +
	text.Command("doctor") + " says more), or set `network: all`"

func newLandlock(ctx context.Context) (*Sandbox, error) {
	abi, err := ll.LandlockGetABIVersion()
	// Version 1 of Landlock forbids moving a file between directories, which every build does.
	if err != nil || abi < 2 {
		return nil, errors.New("this kernel has no usable Landlock: " +
			"it needs Linux 5.19 or later, with landlock among its security modules")
	}
	// Use the strongest variant that starts.
	for _, namespace := range []bool{true, false} {
		for _, broker := range []inside.Broker{inside.FullBroker, inside.FileBroker, inside.NoBroker} {
			box := landlockSandbox(abi, namespace, broker)
			if err = box.checkStarts(ctx); err == nil {
				return box, nil
			}
		}
	}
	return nil, fmt.Errorf("the Landlock sandbox does not start: %w", err)
}

// landlockSandbox returns one variant of the Landlock sandbox. abi is the version of Landlock, and namespace says
// whether commands without a network get their own network namespace.
func landlockSandbox(abi int, namespace bool, broker inside.Broker) *Sandbox {
	box := &Sandbox{
		Mode:         Landlock,
		Gaps:         landlockGaps(abi, broker),
		ownLoopback:  namespace,
		filtersPorts: broker == inside.FullBroker,
	}
	if broker != inside.NoBroker {
		// The broker must read a command's memory to handle chmod, and some systems forbid that.
		box.startupCheck = "command -p chmod 700 ."
	}
	if !namespace {
		box.NoLoopbackHint = noLoopback
	}
	box.command = func(self string, spec Spec) (*exec.Cmd, error) {
		config := spec.helperConfig(spec.Temp)
		config.Restrict = true
		config.Readable = ReadablePaths(slices.Concat(spec.Readable, spec.HiddenOrReadable, []string{self}))
		config.Readable = withoutHidden(config.Readable, spec.Hidden)
		config.Writable = spec.Writable
		config.Network = spec.Network
		config.OwnNetwork = namespace && !spec.Network
		config.Landlock = abi
		config.Broker = broker
		config.Ports = spec.hostPorts
		cmd, err := inside.Command(self, inside.Supervise, config)
		if err != nil {
			return nil, err
		}
		if config.OwnNetwork {
			useNetworkNamespace(cmd.SysProcAttr)
		}
		return cmd, nil
	}
	return box
}

// useNetworkNamespace starts a process in an empty network namespace, with the capability to bring up its loopback.
// An unprivileged process needs a user namespace for that.
func useNetworkNamespace(attr *syscall.SysProcAttr) {
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNET
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	attr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
}

func landlockGaps(abi int, broker inside.Broker) []string {
	gaps := []string{
		"commands can see that other files exist, though not read or write them",
		"commands can see other processes' command lines, and open their files in /dev/shm by name",
	}
	if broker == inside.NoBroker {
		gaps = append(gaps, "commands can change the permissions and times of your other files")
	}
	if abi < inside.SignalABI && broker == inside.NoBroker {
		gaps = append(gaps, "commands can signal your other processes")
	} else if abi < inside.SignalABI {
		gaps = append(gaps, "commands can have SIGIO sent to your other processes")
	}
	return gaps
}
