package toolchain

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/jdx/go-netrc"

	"pawl/internal/run"
)

var (
	publishingCredential = Regexp(`(?i)^%s`, func(t *Toolchain) []string { return t.Registry.Publishing })
	hostLogin            = Regexp(`^\s*%s`, func(t *Toolchain) []string { return t.Registry.HostLogins })
	// gitHeading matches the start of a section of git's configuration. The second group is a URL, if it is there.
	gitHeading = regexp.MustCompile(`^\s*\[\s*([\w.-]+)(?:\s+"([^"]*)")?\s*\]`)
	// gitCertificate matches git's settings for the certificates that it trusts.
	gitCertificate = regexp.MustCompile(`(?i)^\s*sslCA(Info|Path)\s*=`)
)

// Credentials are the user's registry settings, with only the credentials that installing can need.
type Credentials struct {
	Registry
	// Any is true if the settings hold a credential.
	Any bool
	// Withheld are the names of the other hosts for which the user has a credential.
	Withheld []string
}

// Credentials returns the settings with the credentials for the user's registries, for the hosts of the repository's
// private modules, and for some further hosts. A registry does not get git's credentials, even for the same host.
func (m Machine) Credentials(further []run.Host) Credentials {
	gitHosts := slices.Concat(m.ModuleHosts(), further)
	hosts := slices.Concat(m.RegistryHosts(), gitHosts)

	r := m.plainRegistry(true)
	r.Readable = append(r.Readable, r.clientKeys...)
	maps.DeleteFunc(r.Env, func(name, value string) bool {
		return value == "" || publishingCredential().MatchString(name)
	})
	filter := credentialFilter{env: m.user.Env, keptAny: slices.ContainsFunc(r.Env.List(), m.user.Env.givesCredential)}
	for name, content := range r.Files {
		switch name {
		case netrcFile:
			r.Files[name] = filter.netrc(content, hosts)
		case gitCredentialsFile:
			r.Files[name] = filter.gitCredentials(content, gitHosts)
		case gitConfigFile:
			r.Files[name] = filter.gitConfig(content, gitHosts)
		default:
			r.Files[name] = filter.settings(content, hosts)
		}
	}
	if r.Files[gitCredentialsFile] != "" {
		r.Files[gitConfigFile] += "[credential]\n\thelper = store\n"
	}
	for _, parsed := range m.parsedSettings() {
		r.addParsed(m.user, parsed, true)
		filter.keptAny = filter.keptAny || !maps.Equal(parsed.Private, parsed.Public) ||
			slices.ContainsFunc(parsed.URLs, hasTokenInPath)
	}
	maps.DeleteFunc(r.Files, func(_, content string) bool { return content == "" })
	slices.Sort(filter.withheld)
	return Credentials{Registry: r, Any: filter.keptAny, Withheld: slices.Compact(filter.withheld)}
}

// credentialFilter removes the credentials for other hosts from settings files, and remembers what it has done.
type credentialFilter struct {
	// env is the user's environment, to which settings may refer.
	env Env
	// keptAny is true once a credential has been kept.
	keptAny bool
	// withheld are the hosts whose credentials have been removed.
	withheld []string
}

// allows reports whether a credential for HOST or HOST:PORT is kept, and records the host if it is not.
func (f *credentialFilter) allows(hosts []run.Host, address string) bool {
	name := strings.ToLower((&url.URL{Host: address}).Hostname())
	allowed := slices.ContainsFunc(hosts, func(h run.Host) bool { return h.Covers(name, h.Port) })
	if !allowed && name != "" {
		f.withheld = append(f.withheld, name)
	}
	return allowed
}

// netrc keeps the logins for the hosts. It drops the default login, which would be sent to any host.
func (f *credentialFilter) netrc(content string, hosts []run.Host) string {
	logins, err := netrc.ParseString(content)
	if err != nil {
		return ""
	}
	var kept strings.Builder
	for _, machine := range logins.Machines() {
		if machine.IsDefault || !f.allows(hosts, machine.Name) {
			continue
		}
		fmt.Fprintf(&kept, "machine %s", machine.Name)
		for _, field := range []string{"login", "password"} {
			if value := machine.Get(field); value != "" {
				fmt.Fprintf(&kept, " %s %s", field, value)
			}
		}
		kept.WriteString("\n")
		f.keptAny = true
	}
	return kept.String()
}

// gitCredentials keeps the URLs of git's credential store that are for the hosts.
func (f *credentialFilter) gitCredentials(content string, hosts []run.Host) string {
	var kept strings.Builder
	for line := range strings.FieldsSeq(content) {
		if u, err := url.Parse(line); err == nil && f.allows(hosts, u.Host) {
			kept.WriteString(line + "\n")
			f.keptAny = true
		}
	}
	return kept.String()
}

// gitConfig keeps the sections that are for one of the hosts, and the certificates.
func (f *credentialFilter) gitConfig(content string, hosts []run.Host) string {
	var kept strings.Builder
	inKeptSection := false
	for line := range strings.Lines(content) {
		setting := strings.TrimSpace(line)
		if strings.HasPrefix(setting, "[") {
			inKeptSection = f.allowsGitSection(line, hosts)
		}
		switch {
		case inKeptSection:
			f.keptAny = f.keptAny || f.env.givesCredential(line)
			kept.WriteString(setting + "\n")
		case gitCertificate.MatchString(line):
			kept.WriteString("[http]\n" + setting + "\n")
		}
	}
	return kept.String()
}

// allowsGitSection reports whether a heading starts a section that configures access to one of the hosts.
func (f *credentialFilter) allowsGitSection(heading string, hosts []run.Host) bool {
	match := gitHeading.FindStringSubmatch(heading)
	if match == nil {
		return false
	}
	section := strings.ToLower(match[1])
	u, err := url.Parse(match[2])
	if err != nil || !slices.Contains([]string{"url", "http", "credential"}, section) || !f.allows(hosts, u.Host) {
		return false
	}
	// A section that only rewrites URLs is judged by its lines. The other sections exist to authenticate.
	f.keptAny = f.keptAny || section != "url"
	return true
}

// gitCertificates returns only the settings for certificates in git's configuration.
func gitCertificates(config string) string { return new(credentialFilter).gitConfig(config, nil) }

// settings removes comments, credentials for publishing, and the logins that are bound to other hosts.
func (f *credentialFilter) settings(content string, hosts []run.Host) string {
	var kept strings.Builder
	heading := ""
	for line := range strings.Lines(content) {
		setting := strings.TrimSpace(line)
		login := hostLogin().FindStringSubmatch(line)
		switch {
		case strings.HasPrefix(setting, "["):
			heading = setting
		case isComment(setting), publishingCredential().MatchString(heading + setting):
			continue
		case login != nil && !f.allows(hosts, cmp.Or(login[1:]...)):
			continue
		}
		kept.WriteString(line)
		f.keptAny = f.keptAny || f.env.givesCredential(line)
	}
	return kept.String()
}
