package toolchain

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

var (
	// webProxy matches the settings that name a way to anywhere, and no registry.
	webProxy = regexp.MustCompile(`(?i)^\s*(\w*(http|https|all|config|pip)[_-]?|(\w*config_)?no[_-]?)?proxy\b`)
	// webProxyURL finds the address in such a setting of a file.
	webProxyURL = regexp.MustCompile(`(?im)^\s*(?:https-?)?proxy\s*[=: ]\s*"?(http[^"\s]*)`)
)

// WebProxy returns a function that gives the user's own proxy for a URL, or nil for a direct connection.
func (m Machine) WebProxy() func(*url.URL) (*url.URL, error) {
	variable := func(name string) string { return cmp.Or(m.user[name], m.user[strings.ToLower(name)]) }
	config := httpproxy.Config{
		HTTPProxy: cmp.Or(variable("HTTP_PROXY"), variable("ALL_PROXY")),
		HTTPSProxy: cmp.Or(variable("HTTPS_PROXY"), variable("ALL_PROXY"),
			variable("NPM_CONFIG_HTTPS_PROXY"), variable("PIP_PROXY"), variable("CARGO_HTTP_PROXY")),
		NoProxy: variable("NO_PROXY"),
	}
	files := m.Registry(true).Files
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if setting := webProxyURL.FindStringSubmatch(files[name]); setting != nil && name != gitConfigFile {
			config.HTTPSProxy = cmp.Or(config.HTTPSProxy, setting[1])
		}
	}
	return config.ProxyFunc()
}

// DropWebProxy removes the user's own proxy from the settings, for a sandbox whose only way out is Pawl's.
func (r Registry) DropWebProxy() {
	maps.DeleteFunc(r.Env, func(name, _ string) bool { return webProxy.MatchString(name) })
	for name, content := range r.Files {
		r.Files[name] = strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(content)), webProxy.MatchString), "")
	}
}

// JavaProxy returns the variable by which Maven and Gradle use the proxy at HOST:PORT. They ignore HTTPS_PROXY.
func JavaProxy(address string) string {
	host, port, _ := net.SplitHostPort(address)
	return fmt.Sprintf("JAVA_TOOL_OPTIONS=-Daether.connector.http.useSystemProperties=true "+
		"-Dhttp.proxyHost=%[1]s -Dhttp.proxyPort=%[2]s -Dhttps.proxyHost=%[1]s -Dhttps.proxyPort=%[2]s", host, port)
}
