package sandbox

import (
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"pawl/internal/sandbox/inside"
)

// LandlockAs returns the Landlock sandbox as it would be on a system whose version of Landlock is at most version.
func LandlockAs(version int, namespace bool, broker inside.Broker) *Sandbox {
	abi, _ := ll.LandlockGetABIVersion()
	return landlockSandbox(min(abi, version), namespace, broker)
}
