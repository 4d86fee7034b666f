package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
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
		spec.Readable = readable(Spec{Readable: slices.Concat(spec.Readable, spec.Unavoidable, []string{self})})
		p := plan{Spec: spec, Restrict: true, OwnNetwork: namespace && !spec.Network}
		cmd, err := helperCommand(self, supervise, p)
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

// restrictThread confines the calling thread, and so the processes that it starts.
func restrictThread(p plan) error {
	if p.OwnNetwork {
		if err := raiseLoopback(); err != nil {
			return fmt.Errorf("bringing up loopback: %w", err)
		}
	}
	// The network is left to the namespace and to seccomp, which hold on every version of Landlock.
	config := landlock.V11
	config.HandledAccessNet = 0
	ruleset, _, err := config.BestEffort().NewRulesetFD(landlockRules(p.Spec)...)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	// With no new privileges, not even root gets the dropped capabilities back by exec.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	var none [2]unix.CapUserData
	return errors.Join(
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
		ll.LandlockRestrictSelf(ruleset, 0),
		filterSockets(p.Network || p.OwnNetwork))
}

func landlockRules(spec Spec) []landlock.Rule {
	rules := []landlock.Rule{
		landlock.RODirs("/proc"),
		landlock.RWFiles("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom").IgnoreIfMissing(),
		landlock.RWDirs("/dev/shm").IgnoreIfMissing(),
		landlock.RWDirs(append(slices.Clip(spec.Writable), spec.Temp)...).WithRefer().WithResolveUnix(),
	}
	for _, path := range spec.Readable {
		rule := landlock.ROFiles(path)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			rule = landlock.RODirs(path)
		}
		rules = append(rules, rule.IgnoreIfMissing())
	}
	return rules
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}
