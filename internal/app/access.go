package app

import (
	"cmp"
	"fmt"
	"slices"

	"pawl/internal/config"
	"pawl/internal/run"
	"pawl/internal/workspace"
)

// access joins what the user allows all repositories and what they allow one. The setup_network of the one wins.
func access(all, one config.Access) workspace.Access {
	setup := cmp.Or(one.SetupNetwork, all.SetupNetwork, &config.Network{})
	return workspace.Access{
		Registries: slices.Concat(all.Registries, one.Registries),
		SetupHosts: setup.Hosts, SetupAll: setup.All,
		Private: slices.Concat(all.AllowPrivate, one.AllowPrivate),
	}
}

// checkHosts refuses a private address in `network` before anything is spent. The proxy checks names as it connects.
func checkHosts(w *workspace.Config, hosts []run.Host) error {
	if len(hosts) == 0 {
		return nil
	}
	guard := w.Guard()
	for _, host := range hosts {
		if err := guard.CheckListed(host); err != nil {
			return fmt.Errorf("`network` has %w", err)
		}
	}
	return nil
}
