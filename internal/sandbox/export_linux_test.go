package sandbox

import (
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"pawl/internal/sandbox/inside"
)

// LandlockAs returns the Landlock sandbox as it is on a system with at most some version of Landlock.
func LandlockAs(version int, namespace bool, broker inside.Broker) *Sandbox {
	abi, _ := ll.LandlockGetABIVersion()
	return landlockBox(min(abi, version), namespace, broker)
}
