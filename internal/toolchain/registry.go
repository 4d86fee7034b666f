package toolchain

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/disk"
	"pawl/internal/secret"
)

const maxSettingsFile = 1 << 20

var (
	registryVariable = regexp.MustCompile(`(?i)^(npm_config_|yarn_|corepack_|pip_|uv_|poetry_|cargo_(registr|http_|net_))` +
		`|^(GO(NO)?(PROXY|SUMDB)|GOPRIVATE|GOINSECURE|(https?|all|no)_proxy|NPM_TOKEN|NODE_AUTH_TOKEN)$` +
		`|^(SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE|GIT_SSL_CAINFO)$`)
	// publicSetting lists the settings that say where packages are. No other is shown to untrusted code.
	publicSetting = regexp.MustCompile(`(?i)registry|index|url|links|proxy|replace-with|directory|protocol|cert|ca_?(file|info|bundle)` +
		`|sumdb|private|insecure|trusted|timeout|nodedir|integrity|prompt|^\s*default\b`)
	secretSetting = regexp.MustCompile(`(?i)auth|token|passw|secret|username|credential|key\b|keyfile|client[-_]cert`)
	// clientKey matches the settings that hold or name the private key of a client certificate.
	clientKey = regexp.MustCompile(`(?i)^\s*(\S*(keyfile|client[-_]cert|httpsKeyFilePath)|key)\s*[=:]`)
	// plainSetting matches the lines of a file that can hold no credential: a switch, a word or a number as the
	// value, a key of YAML with no value, and a further address of a list.
	plainSetting = regexp.MustCompile(`^\s*[\w.-]+\s*[=: ]\s*"?([a-z-]{1,12}|\d{1,6})"?\s*$|^\s*"?[\w@./-]+"?:\s*$|^\s+https?://[^\s@]+\s*$`)
	absolutePath = regexp.MustCompile(`(?:^|[\s="',|]|file://)(/[^\s"',|]+)`)
)

// Registry is the user's settings for reaching package registries, as a sandbox gets them.
type Registry struct {
	Env Env
	// Files go into the sandbox's home folder.
	Files map[string]string
	// Readable are the certificates and local mirrors that the settings name.
	Readable []string
	// Secrets are the credentials among the settings.
	Secrets []string

	// keys are the files of client certificates, which are credentials too.
	keys []string
}

// CargoConfig is the one file of Registry.Files that is needed without a network too: it names the sources that were fetched.
const CargoConfig = ".cargo/config.toml"

// The files in which git and other tools find a credential for any host.
const (
	netrcFile          = ".netrc"
	gitConfigFile      = ".gitconfig"
	gitCredentialsFile = ".git-credentials"
)

// settingsFiles maps a name in the sandbox's home to where the user may keep that file.
func (m Machine) settingsFiles() map[string][]string {
	home, config := func(name string) string { return filepath.Join(m.home, name) }, func(name string) string { return filepath.Join(m.configHome(), name) }
	cargo := cmp.Or(m.user["CARGO_HOME"], home(".cargo"))
	return map[string][]string{
		".npmrc":                       {m.user["NPM_CONFIG_USERCONFIG"], m.user["npm_config_userconfig"], home(".npmrc")},
		".yarnrc":                      {home(".yarnrc")},
		".yarnrc.yml":                  {home(".yarnrc.yml")},
		".config/pnpm/rc":              {config("pnpm/rc")},
		".pip/pip.conf":                {home(".pip/pip.conf"), "/etc/pip.conf"},
		".config/pip/pip.conf":         {m.user["PIP_CONFIG_FILE"], config("pip/pip.conf")},
		".config/uv/uv.toml":           {config("uv/uv.toml")},
		".config/pypoetry/config.toml": {config("pypoetry/config.toml")},
		".config/pypoetry/auth.toml":   {config("pypoetry/auth.toml")},
		CargoConfig:                    {filepath.Join(cargo, "config.toml"), filepath.Join(cargo, "config")},
		".cargo/credentials.toml":      {filepath.Join(cargo, "credentials.toml")},
		netrcFile:                      {m.user["NETRC"], home(".netrc")},
		gitConfigFile:                  {home(".gitconfig")},
		gitCredentialsFile:             {home(".git-credentials")},
	}
}

// Registry returns the registry settings: whole, or with only what says where packages are.
func (m Machine) Registry(credentials bool) Registry {
	r := Registry{Env: Env{}, Files: map[string]string{}}
	for name, value := range m.user {
		if !registryVariable.MatchString(name) {
			continue
		}
		if public, ok := r.read(m, name+"="+value); credentials && (ok || secretSetting.MatchString(name)) {
			r.Env[name] = value
		} else if ok {
			r.Env[name] = strings.TrimPrefix(public, name+"=")
		}
	}
	for name, places := range m.settingsFiles() {
		for _, place := range places {
			data, err := disk.ReadFile(os.OpenFile, place, maxSettingsFile)
			if err != nil {
				continue
			}
			// Git's configuration may name any path, and only its certificates are passed on.
			readable := len(r.Readable)
			public := r.readFile(m, string(data))
			if name == gitConfigFile {
				certificates := new(Credentials).filterGitConfig(m, string(data), nil)
				r.Readable = append(r.Readable[:readable], m.pathsIn(certificates)...)
			}
			if credentials {
				r.Files[name] = string(data)
			} else if public != "" && !strings.Contains(name, "git") && name != netrcFile {
				r.Files[name] = public
			}
			break
		}
	}
	return r
}

// readFile returns the public settings of a file, under their headings.
func (r *Registry) readFile(m Machine, content string) string {
	var kept strings.Builder
	heading := ""
	for line := range strings.Lines(content) {
		if strings.HasPrefix(line, "[") {
			heading = withoutLogins(line)
			continue
		}
		public, ok := r.read(m, line)
		if bare := withoutLogins(line); !ok && plainSetting.MatchString(bare) {
			public, ok = bare, !secretSetting.MatchString(bare) && !secret.Name.MatchString(bare)
		}
		if ok {
			kept.WriteString(heading + public)
			heading = ""
		}
	}
	return kept.String()
}

// read notes the secrets and the paths of one setting, and returns its public form if it has one.
func (r *Registry) read(m Machine, setting string) (string, bool) {
	literal := withoutReferences(setting)
	for _, match := range urlLogin.FindAllStringSubmatch(literal, -1) {
		if !sshUser.MatchString(match[0]) {
			r.Secrets = append(r.Secrets, match[1][strings.IndexByte(match[1], ':')+1:])
		}
	}
	public := withoutLogins(setting)
	// This is narrower than what is hidden, as these values are redacted wherever they occur: an author's name must not be.
	if at := secret.Name.FindAllStringIndex(public, -1); at != nil && literal != "" {
		// The value may hold spaces, or be followed by a comment or by more settings.
		const around = " \t\r\n\"',}"
		rest := strings.Trim(public[at[len(at)-1][1]:], around)
		r.Secrets = append(r.Secrets, rest)
		if first, _, _ := strings.Cut(rest, " "); strings.IndexAny(strings.TrimSpace(public), "#;") != 0 { // A comment has words.
			r.Secrets = append(r.Secrets, strings.Trim(first, around))
		}
	}
	if clientKey.MatchString(public) {
		r.keys = append(r.keys, m.pathsIn(public)...)
	}
	if secretSetting.MatchString(public) {
		return "", false
	}
	name, _, _ := strings.Cut(strings.Replace(strings.TrimSpace(public), " ", "=", 1), "=")
	if !publicSetting.MatchString(name) || strings.IndexAny(name, "#;") == 0 {
		return "", false
	}
	r.Readable = append(r.Readable, m.pathsIn(public)...)
	return public, true
}

// pathsIn returns the files and folders that a setting names.
func (m Machine) pathsIn(setting string) (paths []string) {
	for _, match := range absolutePath.FindAllStringSubmatch(setting, -1) {
		if path := filepath.Clean(match[1]); !m.personal(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Secrets returns what looks like a credential among the variables.
func (e Env) Secrets() []string {
	var r Registry
	for name, value := range e {
		r.read(Machine{}, name+"="+value)
	}
	return r.Secrets
}

// WithoutSecrets returns the variables that do not look like a credential.
func (e Env) WithoutSecrets() Env {
	public := maps.Clone(e)
	maps.DeleteFunc(public, func(name, value string) bool {
		return secretSetting.MatchString(name) || holdsCredential(name+"="+value)
	})
	return public
}

// Unavoidable returns the settings files that tools find outside their own home, in the system or above the
// checkout, and will not start without reading. A sandbox that cannot hide them must let them be read. A file is
// left out if it holds a secret that is not in the given files, which are those that the sandbox gets anyway.
func (m Machine) Unavoidable(given map[string]string) (paths []string) {
	known := map[string]bool{}
	for _, content := range given {
		for line := range strings.Lines(content) {
			known[strings.TrimSpace(line)] = true
		}
	}
	isWithheld := func(line string) bool {
		literal := withoutReferences(line)
		isSecret := secretSetting.MatchString(literal) || secret.Name.MatchString(literal) || hasLogin(literal)
		return isSecret && !known[strings.TrimSpace(line)]
	}
	candidates := []string{"/usr/etc/npmrc", "/etc/npmrc", "/etc/uv/uv.toml"}
	for _, name := range []string{CargoConfig, ".cargo/config", ".npmrc", ".yarnrc", ".yarnrc.yml"} {
		candidates = append(candidates, filepath.Join(m.home, name))
	}
	for _, path := range candidates {
		data, err := disk.ReadFile(os.OpenFile, path, maxSettingsFile)
		if err == nil && !slices.ContainsFunc(strings.Split(string(data), "\n"), isWithheld) {
			paths = append(paths, path)
		}
	}
	return paths
}
