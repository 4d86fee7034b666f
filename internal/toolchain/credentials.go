package toolchain

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/jdx/go-netrc"

	"pawl/internal/run"
	"pawl/internal/secret"
)

var (
	// publishing matches the variables and the TOML keys of credentials that only upload packages.
	publishing = regexp.MustCompile(`(?i)^(CARGO_REGISTRY_TOKEN|UV_PUBLISH_|POETRY_PYPI_TOKEN_|\[registry\]token|\[pypi-token\])`)
	// npmLogin matches a setting that npm binds to a host.
	npmLogin = regexp.MustCompile(`^\s*["']?//([^/\s]+)/`)
	longWord = regexp.MustCompile(`^[A-Za-z0-9]{16,}$`)
	// gitHeading matches the start of a section of git's configuration, which may be for one URL.
	gitHeading = regexp.MustCompile(`^\s*\[\s*([\w.-]+)(?:\s+"([^"]*)")?\s*\]`)
	// gitCertificate matches the setting of git for the certificates that it trusts.
	gitCertificate = regexp.MustCompile(`(?i)^\s*sslCA(Info|Path)\s*=`)
)

// Credentials are the user's registry settings, with only the credentials that installing can need.
type Credentials struct {
	Registry
	// Any reports whether the settings hold a credential.
	Any bool
	// Withheld are the names of the other hosts for which the user has a credential.
	Withheld []string
}

// Credentials returns the settings with the credentials of the user's registries, of their private Go modules,
// and of some further hosts. Git's credentials are not those of a registry, even one on the same host.
func (m Machine) Credentials(further []run.Host) Credentials {
	c := Credentials{Registry: m.Registry(true)}
	c.Readable = append(c.Readable, c.keys...)
	gitHosts := slices.Concat(m.ModuleHosts(), further)
	hosts := slices.Concat(m.RegistryHosts(), gitHosts)
	maps.DeleteFunc(c.Env, func(name, value string) bool { return publishing.MatchString(name) || value == "" })
	c.Any = slices.ContainsFunc(c.Env.List(), m.givesCredential)
	for name, content := range c.Files {
		switch name {
		case netrcFile:
			c.Files[name] = c.filterNetrc(content, hosts)
		case gitCredentialsFile:
			c.Files[name] = c.filterGitCredentials(content, gitHosts)
		case gitConfigFile:
			c.Files[name] = c.filterGitConfig(m, content, gitHosts)
		default:
			c.Files[name] = c.filterSettings(m, content, hosts)
		}
	}
	if c.Files[gitCredentialsFile] != "" {
		c.Files[gitConfigFile] += "[credential]\n\thelper = store\n"
	}
	maps.DeleteFunc(c.Files, func(_, content string) bool { return content == "" })
	slices.Sort(c.Withheld)
	c.Withheld = slices.Compact(c.Withheld)
	return c
}

func holdsCredential(setting string) bool {
	return secret.Name.MatchString(setting) || hasLogin(setting) || clientKey.MatchString(setting) ||
		hasTokenInPath(setting)
}

// hasTokenInPath reports whether a URL has a part that looks random, which is how some hosted registries take a token.
func hasTokenInPath(setting string) bool {
	for _, address := range settingURL.FindAllString(setting, -1) {
		for part := range strings.SplitSeq(address, "/") {
			if longWord.MatchString(part) && strings.ContainsAny(part, "0123456789") {
				return true
			}
		}
	}
	return false
}

// admits reports whether a credential for HOST or HOST:PORT is passed on, and notes the host if it is not.
func (c *Credentials) admits(hosts []run.Host, address string) bool {
	name := strings.ToLower((&url.URL{Host: address}).Hostname())
	ok := slices.ContainsFunc(hosts, func(h run.Host) bool { return h.Covers(name, h.Port) })
	if !ok && name != "" {
		c.Withheld = append(c.Withheld, name)
	}
	return ok
}

func (c *Credentials) filterNetrc(content string, hosts []run.Host) string {
	logins, err := netrc.ParseString(content)
	if err != nil {
		return ""
	}
	var kept strings.Builder
	for _, m := range logins.Machines() {
		if !m.IsDefault && c.admits(hosts, m.Name) {
			fmt.Fprint(&kept, "machine ", m.Name)
			for _, field := range []string{"login", "password"} {
				if value := m.Get(field); value != "" {
					fmt.Fprint(&kept, " ", field, " ", value)
				}
			}
			kept.WriteString("\n")
			c.Any = true
		}
	}
	return kept.String()
}

func (c *Credentials) filterGitCredentials(content string, hosts []run.Host) string {
	var kept strings.Builder
	for line := range strings.FieldsSeq(content) {
		if u, err := url.Parse(line); err == nil && c.admits(hosts, u.Host) {
			kept.WriteString(line + "\n")
			c.Any = true
		}
	}
	return kept.String()
}

// filterGitConfig keeps the sections that are for one of the hosts, and the certificates.
func (c *Credentials) filterGitConfig(m Machine, content string, hosts []run.Host) string {
	var kept strings.Builder
	keep := false
	for line := range strings.Lines(content) {
		if heading := gitHeading.FindStringSubmatch(line); heading != nil {
			u, err := url.Parse(heading[2])
			keep = err == nil && slices.Contains([]string{"url", "http", "credential"}, strings.ToLower(heading[1])) &&
				c.admits(hosts, u.Host)
			// A section that only rewrites addresses is judged by its lines. The others exist to authenticate.
			c.Any = c.Any || keep && !strings.EqualFold(heading[1], "url")
		} else if strings.HasPrefix(strings.TrimSpace(line), "[") {
			keep = false
		}
		if keep {
			c.Any = c.Any || m.givesCredential(line)
			kept.WriteString(strings.TrimSpace(line) + "\n")
		} else if gitCertificate.MatchString(line) {
			kept.WriteString("[http]\n" + strings.TrimSpace(line) + "\n")
		}
	}
	return kept.String()
}

// filterSettings leaves out comments, credentials for publishing, and npm's logins for other hosts.
func (c *Credentials) filterSettings(m Machine, content string, hosts []run.Host) string {
	var kept strings.Builder
	heading := ""
	for line := range strings.Lines(content) {
		setting := strings.TrimSpace(line)
		if strings.HasPrefix(setting, "[") {
			heading = setting
		} else if strings.IndexAny(setting, "#;") == 0 || publishing.MatchString(heading+setting) {
			continue
		} else if login := npmLogin.FindStringSubmatch(line); login != nil && !c.admits(hosts, login[1]) {
			continue
		}
		kept.WriteString(line)
		c.Any = c.Any || m.givesCredential(line)
	}
	return kept.String()
}

// Public returns the settings for a setup that must have no credential.
func (m Machine) Public() Registry {
	r := m.Registry(false)
	if config := new(Credentials).filterGitConfig(m, m.Registry(true).Files[gitConfigFile], nil); config != "" {
		r.Files[gitConfigFile] = config
	}
	return r
}
