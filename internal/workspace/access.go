package workspace

import (
	"fmt"
	"slices"
	"strings"

	"pawl/internal/proxy"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// Access is what the user's own configuration allows on the network, beyond the registries that the user's tools use.
// It is printed into stored digests, so its fields must keep their order.
type Access struct {
	// Registries are further hosts that setup may reach, and for which it gets the user's credentials.
	Registries []run.Host
	// SetupHosts are further hosts that setup may reach without credentials.
	SetupHosts []run.Host
	// SetupAll gives setup the open network, even when it has credentials.
	SetupAll bool
	// Private are the hosts with private addresses that a repository may list.
	Private []run.Host
}

// Registries returns the hosts from which the user installs packages.
func (c *Config) Registries() []run.Host {
	return slices.Concat(c.Machine.RegistryHosts(), c.Machine.ModuleHosts(), c.Access.Registries)
}

// Guard returns a guard that allows the private addresses that the user has configured, and no others.
func (c *Config) Guard() *proxy.Guard {
	guard := &proxy.Guard{Upstream: c.Machine.WebProxy()}
	guard.Allow(slices.Concat(c.Registries(), c.Access.SetupHosts, c.Access.Private)...)
	return guard
}

// setupHosts returns the hosts that a setup can reach if it does not have the open network.
func (c *Config) setupHosts() []run.Host {
	registries := c.Registries()
	return slices.Concat(registries, toolchain.SetupHosts(c.setup, registries), c.Access.SetupHosts)
}

// setupHasOpenNetwork reports whether the user has given every setup the open network.
func (c *Config) setupHasOpenNetwork() bool {
	return c.Access.SetupAll || c.Sandbox.Mode == sandbox.None
}

// credentials are the user's credentials that setup on the base could use, with the decision whether it gets them.
type credentials struct {
	toolchain.Credentials
	// given is true if there are credentials and setup on the base gets them.
	given bool
	// denial says why setup does not get the credentials, if there are any.
	denial string
}

// decideCredentials gives setup the user's credentials only if nothing in the workspace can send them elsewhere.
// That includes the commands that run after setup, because setup could leave a credential in the checkout for them.
func (c *Config) decideCredentials() credentials {
	result := credentials{Credentials: c.Machine.Credentials(c.Access.Registries)}
	if result.Any {
		result.denial = c.credentialRisk()
		result.given = result.denial == ""
	}
	return result
}

// credentialRisk says how a credential could leave the workspace and what the user can do about it, or returns "".
func (c *Config) credentialRisk() string {
	const allowAll = "set `setup_network: all` in your own configuration"
	switch {
	case c.setupHasOpenNetwork():
		return "" // The user has accepted the risk.
	case !c.Sandbox.CanForwardPorts():
		return "this sandbox cannot limit it to your registries: make bubblewrap work, or " + allowAll
	case c.network:
		return "the repository has `network: all`: if you trust it, " + allowAll
	}
	allowed := c.setupHosts()
	for _, host := range c.hosts {
		if !slices.ContainsFunc(allowed, func(h run.Host) bool { return h.Covers(host.Name, host.Port) }) {
			return fmt.Sprintf("the repository's `network` has %s: if you trust that host, "+
				"add it to `setup_network` in your own configuration", host)
		}
	}
	return ""
}

// storedName returns the name on disk of a workspace or of the downloads. Whatever has been near a credential is kept
// apart, so that a later commit which opens the network finds nothing that an earlier setup has hidden.
func (c credentials) storedName(name string) string {
	if c.given {
		return privatePrefix + name
	}
	return name
}

// advice explains which credentials a setup on the base did not have, given the output with which it failed.
func (c credentials) advice(output string) []string {
	var lines []string
	if c.denial != "" {
		lines = append(lines, "Setup ran without your registry credentials, because "+c.denial+".")
	}
	var mentioned []string
	for _, host := range c.Withheld {
		if strings.Contains(output, host) {
			mentioned = append(mentioned, host)
		}
	}
	if len(mentioned) > 0 {
		lines = append(lines, "Setup does not get your credentials for "+text.List(mentioned)+
			". If it needs them, add the host to `registries` in your own configuration.")
	}
	return lines
}
