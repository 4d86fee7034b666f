package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/proxy"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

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

// Registries returns the hosts from which the user installs packages.
func (c *Config) Registries() []run.Host {
	return slices.Concat(c.Machine.RegistryHosts(), c.Machine.ModuleHosts(), c.Access.Registries)
}

// findModules tells the machine which Go modules the base names, and so which hosts of private modules it needs.
func (c *Config) findModules(ctx context.Context) error {
	if !c.Machine.HasPrivateModules() {
		return nil
	}
	files, err := Files(ctx, c.Store, c.Base)
	if err == nil {
		c.Machine.Modules, err = toolchain.GoModules(files)
	}
	return err
}

// Guard returns a guard that allows the private addresses that the user has named, and no others.
func (c *Config) Guard() *proxy.Guard {
	guard := &proxy.Guard{Upstream: c.Machine.WebProxy()}
	guard.Allow(slices.Concat(c.Registries(), c.Access.SetupHosts, c.Access.Private)...)
	return guard
}

// setupHosts returns what a setup can reach if it does not have the open network.
func (c *Config) setupHosts() []run.Host {
	registries := c.Registries()
	return slices.Concat(registries, toolchain.OtherRegistries(), toolchain.GoProxyStorage(c.Setup, registries), c.Access.SetupHosts)
}

// opensSetup reports whether the user has given every setup the whole network.
func (c *Config) opensSetup() bool { return c.Access.SetupAll || c.Sandbox.Mode == sandbox.None }

// credentials are those of the user that setup on the base could use, with the decision whether it gets them.
type credentials struct {
	toolchain.Credentials
	given bool
	// denial says why there are credentials that setup does not get.
	denial string
}

// credentials gives setup the user's credentials only if nothing in the workspace can send them elsewhere.
// That includes the commands that follow, since setup could leave a credential in the checkout for them.
func (c *Config) credentials() credentials {
	result := credentials{Credentials: c.Machine.Credentials(c.Access.Registries)}
	if !result.Any {
		return result
	}
	allowed := c.setupHosts()
	beyond := slices.IndexFunc(c.Hosts, func(host run.Host) bool {
		return !slices.ContainsFunc(allowed, func(h run.Host) bool { return h.Covers(host.Name, host.Port) })
	})
	const allowAll = "set `setup_network: all` in your own configuration"
	switch {
	case c.opensSetup():
	case !c.Sandbox.HasDoors():
		result.denial = "this sandbox cannot hold it to your registries: make bubblewrap work, or " + allowAll
	case c.Network:
		result.denial = "the repository has `network: all`: if you trust it, " + allowAll
	case beyond >= 0:
		result.denial = fmt.Sprintf("the repository's `network` has %s: if you trust that host, "+
			"add it to `setup_network` in your own configuration", c.Hosts[beyond])
	}
	result.given = result.denial == ""
	return result
}

// folder returns the name of a folder of workspaces or downloads. Those that have been near a credential are kept
// apart, so that a later commit that opens the network finds nothing that an earlier setup has hidden.
func (c credentials) folder(name string) string {
	if c.given {
		return privatePrefix + name
	}
	return name
}

const privatePrefix = "private-"

// advice explains the credentials that a failed setup on the base did not have.
func (c credentials) advice(output string) (lines []string) {
	if c.denial != "" {
		lines = append(lines, "Setup ran without your registry credentials, because "+c.denial+".")
	}
	named := slices.DeleteFunc(slices.Clone(c.Withheld), func(host string) bool { return !strings.Contains(output, host) })
	if len(named) > 0 {
		lines = append(lines, "Setup does not get your credentials for "+text.List(named)+
			". If it needs them, add the host to `registries` in your own configuration.")
	}
	return lines
}
