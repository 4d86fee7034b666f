package toolchain

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/run"
)

var settingURL = regexp.MustCompile(`https?://[^\s"',|]+`)

func httpsHost(name string) run.Host { return run.Host{Name: name, Port: 443} }

// RegistryHosts returns the registries that the user's own tools are configured to use, in sorted order.
func (m Machine) RegistryHosts() []run.Host {
	r := m.plainRegistry(false)
	settings := strings.Join(slices.Concat(r.Env.List(), slices.Collect(maps.Values(r.Files))), "\n")
	hosts := hostsIn(settings)
	for _, parsed := range m.parsedSettings() {
		hosts = append(hosts, hostsIn(strings.Join(parsed.URLs, "\n"))...)
		settings += "\n" + strings.Join(slices.Collect(maps.Values(parsed.Public)), "\n")
	}
	for _, registry := range Collect(func(t *Toolchain) []DefaultRegistry { return t.Registry.Defaults }) {
		if registry.isUsedWith(settings) {
			for _, name := range registry.Hosts {
				hosts = append(hosts, httpsHost(name))
			}
		}
	}
	slices.SortFunc(hosts, func(a, b run.Host) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(hosts)
}

// hostsIn returns the hosts of the URLs in some settings, except those of a web proxy.
func hostsIn(settings string) []run.Host {
	var hosts []run.Host
	for line := range strings.Lines(settings) {
		if webProxySetting.MatchString(line) {
			continue
		}
		for _, rawURL := range settingURL.FindAllString(line, -1) {
			// An empty name would be dialed as this machine, and a star would stand for any host.
			if u, err := url.Parse(rawURL); err == nil && u.Hostname() != "" && u.Hostname()[0] != '*' {
				hosts = append(hosts, run.HostOf(u))
			}
		}
	}
	return hosts
}

// isUsedWith reports whether the user's settings leave the registry in use. A setting may specify the default
// registry itself, whose files are still on its other hosts.
func (d DefaultRegistry) isUsedWith(settings string) bool {
	replaced := regexp.MustCompile(`(?im)^\s*` + d.ReplacedBy).MatchString(settings)
	return !replaced || strings.Contains(settings, "://"+d.Hosts[0])
}

// SetupHosts returns the hosts that a setup may reach in addition to the user's registries.
func SetupHosts(setup run.Setup, registries []run.Host) []run.Host {
	var hosts []run.Host
	for _, t := range all {
		for _, name := range t.Registry.SetupHosts {
			hosts = append(hosts, httpsHost(name))
		}
		if t.Registry.DownloadHosts != nil && t.Registry.OnlyDownloads(setup) {
			hosts = append(hosts, t.Registry.DownloadHosts(registries)...)
		}
	}
	return hosts
}

// privateModules returns the rules of the toolchains for which the user has configured private modules.
func (m Machine) privateModules() []*PrivateModules {
	var configured []*PrivateModules
	for _, t := range all {
		if private := t.Registry.PrivateModules; private != nil && private.Configured(m.user.Env) {
			configured = append(configured, private)
		}
	}
	return configured
}

// HasPrivateModules reports whether the user's tools fetch any module straight from version control.
func (m Machine) HasPrivateModules() bool { return len(m.privateModules()) > 0 }

// FindModules returns the value of [Machine.Modules] for a commit.
func (m Machine) FindModules(files Files) ([]string, error) {
	var modules []string
	for _, private := range m.privateModules() {
		found, err := private.List(files)
		if err != nil {
			return nil, err
		}
		modules = append(modules, found...)
	}
	return modules, nil
}

// ModuleHosts returns the hosts of the private modules among [Machine.Modules]. Such a host is often a public forge,
// so a repository that has no module there gets neither the host nor the user's login for it.
func (m Machine) ModuleHosts() []run.Host {
	var hosts []run.Host
	for _, private := range m.privateModules() {
		hosts = append(hosts, private.Hosts(m.user.Env, m.Modules...)...)
	}
	return hosts
}
