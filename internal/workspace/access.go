package workspace

import "pawl/internal/run"

// Access is what the user's own configuration allows on the network, beyond the registries that their tools are set to.
type Access struct {
	// Registries are further hosts that setup may reach, and for which it gets the user's credentials.
	Registries []run.Host
	// SetupHosts are further hosts that setup may reach. SetupAll gives it the whole network, even with credentials.
	SetupHosts []run.Host
	SetupAll   bool
	// Private are the hosts with private addresses that a repository may name.
	Private []run.Host
}
