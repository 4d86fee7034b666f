package toolchain

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pawl/internal/run"
)

var (
	settingURL = regexp.MustCompile(`https?://[^\s"',|]+`)
	// webProxy matches the settings that name a way to anywhere, and no registry.
	webProxy = regexp.MustCompile(`(?i)^\s*(\w*(http|https|all|no|config|pip)[_-]?)?proxy\b`)
)

// usualRegistries are those of each ecosystem, unless a setting replaces them.
var usualRegistries = map[string]string{
	`GOPROXY=`:                   "proxy.golang.org",
	`GOSUMDB=`:                   "sum.golang.org",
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
				port, _ := strconv.Atoi(u.Port())
				hosts = append(hosts, run.Host{Name: strings.ToLower(u.Hostname()), Port: cmp.Or(port, map[string]int{"http": 80, "https": 443}[u.Scheme]), Private: true})
			}
		}
	}
	for setting, names := range usualRegistries {
		for name := range strings.FieldsSeq(names) {
			if !regexp.MustCompile(`(?im)^\s*` + setting).MatchString(settings) {
				hosts = append(hosts, run.Host{Name: name, Port: 443, Private: true})
			}
		}
	}
	slices.SortFunc(hosts, func(a, b run.Host) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(hosts)
}
