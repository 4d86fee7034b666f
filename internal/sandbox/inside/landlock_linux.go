package inside

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// restrictThread confines the calling thread, and therefore every process that the thread starts.
func restrictThread(config Config) error {
	if config.OwnNetwork {
		if err := bringUpLoopback(); err != nil {
			return fmt.Errorf("bringing up loopback: %w", err)
		}
	}
	if config.Broker == FullBroker {
		fd, err := copyDescriptor(os.Getpid(), unix.Stdin)
		if err != nil {
			return fmt.Errorf("copying a descriptor: %w", err)
		}
		_ = unix.Close(fd) // The copy only checks that the system allows a call that the broker needs.
	}
	versions := []landlock.Config{
		landlock.V1, landlock.V2, landlock.V3, landlock.V4, landlock.V5, landlock.V6,
		landlock.V7, landlock.V8, landlock.V9, landlock.V10, landlock.V11,
	}
	version := versions[min(config.Landlock, len(versions))-1]
	// The network is restricted by the namespace and by seccomp instead, which work with every version of Landlock.
	version.HandledAccessNet = 0
	ruleset, _, err := version.BestEffort().NewRulesetFD(landlockRules(config)...)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	// With this flag, not even root can regain the dropped capabilities through exec.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	var noCapabilities [2]unix.CapUserData
	err = errors.Join(
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &noCapabilities[0]),
		ll.LandlockRestrictSelf(ruleset, 0))
	if err != nil {
		return err
	}
	listener, err := installFilter(config)
	if err != nil {
		return err
	}
	if config.Broker != NoBroker {
		startBroker(config, listener)
	}
	return nil
}

func landlockRules(config Config) []landlock.Rule {
	var sharedMemory landlock.AccessFSSet = ll.AccessFSReadFile | ll.AccessFSWriteFile |
		ll.AccessFSMakeReg | ll.AccessFSRemoveFile
	if config.Landlock >= TruncateABI {
		sharedMemory |= ll.AccessFSTruncate
	}
	rules := []landlock.Rule{
		landlock.RODirs("/proc"),
		landlock.RWFiles("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom").IgnoreIfMissing(),
		// Other processes also keep files here. A command may not list them, so it can open one only if it knows the
		// name.
		landlock.PathAccess(sharedMemory, "/dev/shm").IgnoreIfMissing(),
		landlock.RWDirs(append(slices.Clip(config.Writable), config.Temp)...).WithRefer().WithResolveUnix(),
	}
	for _, path := range config.Readable {
		rule := landlock.ROFiles(path)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			rule = landlock.RODirs(path)
		}
		rules = append(rules, rule.IgnoreIfMissing())
	}
	return rules
}

func bringUpLoopback() error {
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
