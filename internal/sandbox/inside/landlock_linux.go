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

// restrictThread confines the calling thread, and so the processes that it starts.
func restrictThread(p Plan) error {
	if p.OwnNetwork {
		if err := raiseLoopback(); err != nil {
			return fmt.Errorf("bringing up loopback: %w", err)
		}
	}
	if p.Broker == FullBroker {
		fd, err := copyDescriptor(os.Getpid(), unix.Stdin)
		if err != nil {
			return fmt.Errorf("copying a descriptor: %w", err)
		}
		_ = unix.Close(fd) // It only shows that the system allows the call.
	}
	versions := []landlock.Config{
		landlock.V1, landlock.V2, landlock.V3, landlock.V4, landlock.V5, landlock.V6,
		landlock.V7, landlock.V8, landlock.V9, landlock.V10, landlock.V11,
	}
	// The network is left to the namespace and to seccomp, which hold on every version of Landlock.
	config := versions[min(p.Landlock, len(versions))-1]
	config.HandledAccessNet = 0
	ruleset, _, err := config.BestEffort().NewRulesetFD(landlockRules(p)...)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	// With no new privileges, not even root gets the dropped capabilities back by exec.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	var none [2]unix.CapUserData
	err = errors.Join(
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
		ll.LandlockRestrictSelf(ruleset, 0))
	if err != nil {
		return err
	}
	listener, err := installFilter(p)
	if err == nil && p.Broker != NoBroker {
		startBroker(p, listener)
	}
	return err
}

func landlockRules(p Plan) []landlock.Rule {
	var shared landlock.AccessFSSet = ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSMakeReg | ll.AccessFSRemoveFile
	if p.Landlock >= ScopesTruncation {
		shared |= ll.AccessFSTruncate
	}
	rules := []landlock.Rule{
		landlock.RODirs("/proc"),
		landlock.RWFiles("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom").IgnoreIfMissing(),
		// Other processes keep files here too. Without the right to list them, a command must know a name.
		landlock.PathAccess(shared, "/dev/shm").IgnoreIfMissing(),
		landlock.RWDirs(append(slices.Clip(p.Writable), p.Temp)...).WithRefer().WithResolveUnix(),
	}
	for _, path := range p.Readable {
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
