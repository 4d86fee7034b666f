package registry

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/jdx/go-netrc"

	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/proxy"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// Settings are the user's settings for all registries.
type Settings struct {
	// User is the user's complete environment. Only the user's own files and the package managers may read it.
	User toolchain.Env
	// Shared contains the variables that a repository's files may refer to, which are those that its setup gets.
	Shared toolchain.Env
	// Files contains the user's configuration files, by their paths in the home directory.
	Files map[string]string
	// Path is the search path for package managers. It contains no directory of the repository.
	Path string
	// Registries lists the user's own registries. A repository's files cannot send credentials to any other host.
	Registries []run.Host
	// Guard decides which private addresses may be reached.
	Guard *proxy.Guard
}

// isUserRegistry reports whether a URL is on one of the user's own registries.
func (s Settings) isUserRegistry(rawURL string) bool {
	parsed, err := url.Parse(rawURL)
	if err != nil {
		return false
	}
	host := run.HostOf(parsed)
	return slices.ContainsFunc(s.Registries, func(h run.Host) bool { return h.Covers(host.Name, host.Port) })
}

// expandURL expands the variables in a URL from a repository's file.
// It expands secrets only if the URL leads to one of the user's own registries.
func (s Settings) expandURL(rawURL string) string {
	if expanded := expand(rawURL, s.Shared); s.isUserRegistry(expanded) {
		return expanded
	}
	return expand(rawURL, s.Shared.WithoutSecrets())
}

// allowPrivate lets a list of URLs have private addresses. The list must come from one of the user's own tools.
func (s Settings) allowPrivate(urls string) {
	for rawURL := range strings.FieldsFuncSeq(urls, func(r rune) bool { return r == ',' || r == '|' }) {
		if parsed, err := url.Parse(rawURL); err == nil && parsed.Host != "" {
			s.Guard.Allow(run.HostOf(parsed))
		}
	}
}

// file returns the text of one of the user's files, or "" if the user does not have it.
func (s Settings) file(name string) string {
	content, _ := text.Decode([]byte(s.Files[name])) // The decoder replaces invalid bytes.
	return content
}

// certificateSetting matches a setting that names a file of trusted certificates, in any package manager's syntax.
var certificateSetting = regexp.MustCompile(
	`(?im)^\s*(?:cafile|cert|cainfo|httpsCaFilePath)\s*[=: ]\s*"?(/[^"\n]*?)"?\s*$`)

// certificateFiles returns the files of trusted certificates that the settings name, apart from the system's file.
func (s Settings) certificateFiles() (files []string) {
	for _, b := range backends {
		for _, name := range b.certificateVariables {
			files = append(files, s.User[name])
		}
	}
	for name := range s.Files {
		for _, setting := range certificateSetting.FindAllStringSubmatch(s.file(name), -1) {
			files = append(files, setting[1])
		}
	}
	slices.Sort(files)
	return slices.DeleteFunc(slices.Compact(files), func(file string) bool {
		return file == "" || file == s.User["SSL_CERT_FILE"]
	})
}

// netrcAuth returns the Authorization header for a URL's host from the user's .netrc, unless the URL has a login.
func (s Settings) netrcAuth(rawURL string) string {
	parsed, err := url.Parse(rawURL)
	if err != nil || parsed.User != nil {
		return ""
	}
	logins, err := netrc.ParseString(s.file(".netrc"))
	if err != nil {
		return ""
	}
	machine := cmp.Or(logins.Machine(parsed.Host), logins.Machine(parsed.Hostname()))
	if machine == nil {
		return ""
	}
	return fetch.BasicAuth(machine.Get("login"), machine.Get("password"))
}

var variableReference = regexp.MustCompile(`\$\{(\w+)(?::?-([^}]*)|\?)?\}`)

// expand replaces ${NAME} and ${NAME:-default} with values from env.
func expand(s string, env toolchain.Env) string {
	return variableReference.ReplaceAllStringFunc(s, func(reference string) string {
		match := variableReference.FindStringSubmatch(reference)
		return cmp.Or(env[match[1]], match[2])
	})
}

// variableName converts the name of a setting or a registry to the form that it has in an environment variable.
func variableName(name string) string {
	return strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(name))
}

// sameURL compares two URLs, ignoring a trailing slash.
func sameURL(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

// joinURL appends a path to a URL that may end in a slash.
func joinURL(base, rest string) string { return strings.TrimSuffix(base, "/") + "/" + rest }

// readInherited reads the file with a given name in each directory from the repository's root down to dir.
func readInherited(files toolchain.Files, dir, name string) ([]string, error) {
	content, err := files.Read(path.Join(dir, name))
	if dir == "." || err != nil {
		return []string{content}, err
	}
	above, err := readInherited(files, path.Dir(dir), name)
	return append(above, content), err
}
