package toolchain

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

var (
	// webProxySetting matches the settings for a proxy that leads to any host, which is not a registry.
	webProxySetting = regexp.MustCompile(`(?i)^\s*(\w*(http|https|all|config|pip)[_-]?|(\w*config_)?no[_-]?)?proxy\b` +
		`|^<proxies>|^systemProp\.https?\.(non)?proxy`)
	// webProxyURL finds the URL of such a proxy in a settings file.
	webProxyURL = regexp.MustCompile(`(?im)^\s*(?:https-?)?proxy\s*[=: ]\s*"?(http[^"\s]*)`)
)

// WebProxy returns a function that gives the user's own proxy for a URL, or nil for a direct connection.
func (m Machine) WebProxy() func(*url.URL) (*url.URL, error) {
	variable := func(name string) string { return cmp.Or(m.user.Env[name], m.user.Env[strings.ToLower(name)]) }
	config := httpproxy.Config{
		HTTPProxy:  cmp.Or(variable("HTTP_PROXY"), variable("ALL_PROXY")),
		HTTPSProxy: cmp.Or(variable("HTTPS_PROXY"), variable("ALL_PROXY")),
		NoProxy:    variable("NO_PROXY"),
	}
	for _, name := range Collect(func(t *Toolchain) []string { return t.Registry.ProxyVariables }) {
		config.HTTPSProxy = cmp.Or(config.HTTPSProxy, variable(name))
	}
	files := m.plainRegistry(true).Files
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if setting := webProxyURL.FindStringSubmatch(files[name]); setting != nil && name != gitConfigFile {
			config.HTTPSProxy = cmp.Or(config.HTTPSProxy, setting[1])
		}
	}
	for _, parsed := range m.parsedSettings() {
		if proxy := parsed.WebProxy; proxy.URL != "" && config.HTTPSProxy == "" {
			config.HTTPSProxy = proxy.URL
			config.NoProxy += "," + proxy.Except
		}
	}
	return config.ProxyFunc()
}

// WebProxy is a proxy of the user's own, which leads to any host.
type WebProxy struct {
	// URL includes the login, if there is one.
	URL string
	// Except lists the hosts that are reached directly, in the form of NO_PROXY.
	Except string
}

// jvmWebProxy converts the settings of a proxy as Java has them. There is no proxy if the host is empty.
func jvmWebProxy(host, port, user, password, nonProxyHosts string) WebProxy {
	if host == "" {
		return WebProxy{}
	}
	u := url.URL{Scheme: "http", Host: net.JoinHostPort(host, port)}
	if user != "" {
		u.User = url.UserPassword(user, password)
	}
	return WebProxy{URL: u.String(), Except: strings.ReplaceAll(nonProxyHosts, "|", ",")}
}

// DropWebProxy removes the user's own proxy from the settings, for a sandbox whose only way out is Pawl's proxy.
func (r Registry) DropWebProxy() {
	maps.DeleteFunc(r.Env, func(name, _ string) bool { return webProxySetting.MatchString(name) })
	for name, content := range r.Files {
		lines := slices.Collect(strings.Lines(content))
		r.Files[name] = strings.Join(slices.DeleteFunc(lines, webProxySetting.MatchString), "")
	}
}
