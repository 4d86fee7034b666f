package toolchain

import (
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"pawl/internal/run"
)

var (
	settingURL = regexp.MustCompile(`https?://[^\s"',|]+`)
	// moduleHost matches the host in a pattern of GOPRIVATE, unless that could stand for any host.
	moduleHost = regexp.MustCompile(`^((?:\*\.)?[a-z0-9-]+(?:\.[a-z0-9-]+)+)(/|$)`)
)

// usualRegistries are those of each ecosystem, unless a setting replaces them.
var usualRegistries = map[string]string{
	`GOPROXY=`:                   "proxy.golang.org",
	`GOSUMDB=off`:                "sum.golang.org",
	`(npm_config_)?registry\s*=`: "registry.npmjs.org registry.yarnpkg.com",
	`(pip_)?index[-_]url\s*[=:]`: "pypi.org files.pythonhosted.org",
	`replace-with\s*=`:           "index.crates.io static.crates.io",
}

// RegistryHosts returns the registries that the user's own tools are set to.
func (m Machine) RegistryHosts() (hosts []run.Host) {
	r := m.Registry(false)
	settings := strings.Join(slices.Concat(r.Env.List(), slices.Collect(maps.Values(r.Files))), "\n")
	for line := range strings.Lines(settings) {
		for _, address := range settingURL.FindAllString(line, -1) {
			// An empty name would be dialled as this machine, and a star would stand for any host.
			if u, err := url.Parse(address); err == nil && u.Hostname() != "" && u.Hostname()[0] != '*' && !webProxy.MatchString(line) {
				hosts = append(hosts, run.HostOf(u))
			}
		}
	}
	for setting, names := range usualRegistries {
		for name := range strings.FieldsSeq(names) {
			// A setting may name the usual registry, whose files are on its other hosts.
			if !regexp.MustCompile(`(?im)^\s*`+setting).MatchString(settings) || strings.Contains(settings, "://"+strings.Fields(names)[0]) {
				hosts = append(hosts, run.Host{Name: name, Port: 443})
			}
		}
	}
	slices.SortFunc(hosts, func(a, b run.Host) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(hosts)
}

// HasPrivateModules reports whether the user's Go fetches any module without a proxy.
func (m Machine) HasPrivateModules() bool { return m.user["GOPRIVATE"]+m.user["GONOPROXY"] != "" }

// GoModules returns the module paths that the go.mod files of a commit name.
func GoModules(files Files) (modules []string, err error) {
	for _, file := range files.Paths {
		if path.Base(file) != "go.mod" {
			continue
		}
		content, err := files.Read(file)
		if err != nil {
			return nil, err
		}
		// Reading words, and not directives, also works for a file that a newer Go has written.
		for line := range strings.Lines(content) {
			line, _, _ = strings.Cut(line, "//")
			for word := range strings.FieldsSeq(line) {
				if word = strings.Trim(word, `"`); module.CheckPath(word) == nil {
					modules = append(modules, word)
				}
			}
		}
	}
	return modules, nil
}

// ModuleHosts returns the hosts from which the user's Go fetches the private ones among [Machine.Modules].
// Such a host is often a public forge, so a repository that has no module there gets neither the host nor its login.
func (m Machine) ModuleHosts() []run.Host { return m.user.ModuleHosts(m.Modules...) }

// ModuleHosts returns the hosts of the patterns in GOPRIVATE and GONOPROXY that match one of some modules.
func (e Env) ModuleHosts(modules ...string) (hosts []run.Host) {
	for pattern := range strings.SplitSeq(e["GOPRIVATE"]+","+e["GONOPROXY"], ",") {
		pattern = strings.TrimSpace(pattern)
		used := slices.ContainsFunc(modules, func(name string) bool { return module.MatchPrefixPatterns(pattern, name) })
		if match := moduleHost.FindStringSubmatch(strings.ToLower(pattern)); match != nil && used {
			hosts = append(hosts, run.Host{Name: match[1], Port: 443})
		}
	}
	return hosts
}

// OtherRegistries returns the public registries of the ecosystems whose settings Pawl does not read,
// the host from which npm gets the headers for a native module, and the one from which Corepack gets Yarn.
func OtherRegistries() (hosts []run.Host) {
	for name := range strings.FieldsSeq(`repo.maven.apache.org repo1.maven.org plugins.gradle.org plugins-artifacts.gradle.org
		rubygems.org index.rubygems.org repo.packagist.org repo.hex.pm builds.hex.pm nodejs.org repo.yarnpkg.com`) {
		hosts = append(hosts, run.Host{Name: name, Port: 443})
	}
	return hosts
}

// goModuleCommands matches a setup that only downloads Go modules, and so runs no code of the project or its dependencies.
var goModuleCommands = regexp.MustCompile(`^(\s*go (mod (download|tidy|verify|vendor)|work sync)( all| -x)*\s*(&&|\n|$))*$`)

// GoProxyStorage returns the host to which Go's public proxy redirects for large modules, if a setup may reach it.
// Anyone can receive uploads at that host, so a setup that could run an install script does not get it.
func GoProxyStorage(setup run.Setup, registries []run.Host) []run.Host {
	usesProxy := slices.Contains(registries, run.Host{Name: "proxy.golang.org", Port: 443})
	if !usesProxy || !goModuleCommands.MatchString(setup.Run+"\n"+setup.Refresh) {
		return nil
	}
	return []run.Host{{Name: "storage.googleapis.com", Port: 443}}
}
