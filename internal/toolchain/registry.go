package toolchain

import (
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
	registryVariable = Regexp(`(?i)^%s`, func(t *Toolchain) []string { return t.Registry.Variables })
	settingsFiles    = Collect(func(t *Toolchain) []SettingsFile { return t.Registry.Files })
	absolutePath     = regexp.MustCompile(`(?:^|[\s="',|]|file://)(/[^\s"',|]+)`)
)

// Registry holds the user's settings for package registries, in the form in which a sandbox gets them.
type Registry struct {
	// Env holds the variables.
	Env Env
	// Files holds the content of the settings files, by their path below the sandbox's home directory.
	Files map[string]string
	// Readable are the certificates and local mirrors that the settings refer to.
	Readable []string
	// Secrets are the credentials among the user's settings, whether or not Env and Files have them.
	Secrets []string

	// clientKeys are the files of client certificates, which are credentials too.
	clientKeys []string
}

// Registry returns the user's registry settings. Without credentials, it keeps only the settings that say where
// packages are and those that cannot hold a credential.
func (m Machine) Registry(credentials bool) Registry {
	r := m.plainRegistry(credentials)
	for _, parsed := range m.parsedSettings() {
		r.addParsed(m.user, parsed, credentials)
	}
	return r
}

// parsedSettings returns the settings that toolchains read themselves.
func (m Machine) parsedSettings() []ParsedSettings {
	return Collect(func(t *Toolchain) []ParsedSettings {
		if t.Registry.Parse == nil {
			return nil
		}
		return []ParsedSettings{t.Registry.Parse(m.user)}
	})
}

func (r *Registry) addParsed(user User, parsed ParsedSettings, credentials bool) {
	if credentials {
		maps.Copy(r.Files, parsed.Private)
	} else {
		maps.Copy(r.Files, parsed.Public)
	}
	for _, value := range parsed.Secrets {
		if value != "" {
			r.Secrets = append(r.Secrets, value)
		}
	}
	for _, url := range parsed.URLs {
		r.Readable = append(r.Readable, user.pathsIn(url)...)
	}
}

// plainRegistry returns the part of [Machine.Registry] whose settings have the form NAME=VALUE.
func (m Machine) plainRegistry(credentials bool) Registry {
	r := Registry{Env: Env{}, Files: map[string]string{}}
	for name, value := range m.user.Env {
		if !registryVariable().MatchString(name) {
			continue
		}
		public, isPublic := r.addSetting(m.user, name+"="+value)
		switch {
		case credentials && (isPublic || secretSetting.MatchString(name)):
			r.Env[name] = value
		case isPublic:
			r.Env[name] = strings.TrimPrefix(public, name+"=")
		}
	}
	for _, file := range settingsFiles {
		content, ok := file.read(m.user)
		if !ok {
			continue
		}
		readableBefore := len(r.Readable)
		public := r.addFile(m.user, content)
		if file.Name == gitConfigFile {
			// Git's configuration may refer to any path, so only its certificates become readable.
			r.Readable = append(r.Readable[:readableBefore], m.user.pathsIn(gitCertificates(content))...)
		}
		switch {
		case credentials:
			r.Files[file.Name] = content
		case public != "" && !file.holdsHostLogins():
			r.Files[file.Name] = public
		}
	}
	return r
}

// PublicRegistry returns the settings for a setup that must have no credential.
func (m Machine) PublicRegistry() Registry {
	r := m.Registry(false)
	gitConfig, _ := SettingsFile{Name: gitConfigFile}.read(m.user)
	if certificates := gitCertificates(gitConfig); certificates != "" {
		r.Files[gitConfigFile] = certificates
	}
	return r
}

// OfflineRegistry returns the few public settings that builds need even when they have no network.
func (m Machine) OfflineRegistry() Registry {
	r := Registry{Env: Env{}, Files: map[string]string{}}
	for _, file := range settingsFiles {
		if !file.Offline {
			continue
		}
		content, _ := file.read(m.user)
		// The paths in the file do not become readable.
		if public := new(Registry).addFile(m.user, content); public != "" {
			r.Files[file.Name] = public
		}
	}
	for _, parsed := range m.parsedSettings() {
		maps.Copy(r.Files, parsed.Public)
	}
	return r
}

// addFile records the secrets and the paths in a settings file. It returns the public settings, under their headings.
func (r *Registry) addFile(user User, content string) string {
	var kept strings.Builder
	heading := ""
	for line := range strings.Lines(content) {
		if strings.HasPrefix(line, "[") {
			heading = withoutLogins(line)
			continue
		}
		public, ok := r.addSetting(user, line)
		if !ok {
			public, ok = plainForm(line)
		}
		if ok {
			kept.WriteString(heading + public)
			heading = ""
		}
	}
	return kept.String()
}

// addSetting records the secrets and the paths in one setting. It returns the setting's public form, if it has one.
func (r *Registry) addSetting(user User, setting string) (string, bool) {
	r.Secrets = append(r.Secrets, secretsIn(setting)...)
	if bare := withoutLogins(setting); clientKeySetting.MatchString(bare) {
		r.clientKeys = append(r.clientKeys, user.pathsIn(bare)...)
	}
	public, ok := publicForm(setting)
	if ok {
		r.Readable = append(r.Readable, user.pathsIn(public)...)
	}
	return public, ok
}

// pathsIn returns the files and directories that a setting refers to, except directories of private files.
func (u User) pathsIn(setting string) []string {
	var paths []string
	for _, match := range absolutePath.FindAllStringSubmatch(setting, -1) {
		if path := filepath.Clean(match[1]); !u.holdsPrivateFiles(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// configFile describes a settings file that is kept below XDG_CONFIG_HOME.
func configFile(name string) SettingsFile {
	return SettingsFile{Name: ".config/" + name, Places: func(u User) []string { return []string{u.inConfig(name)} }}
}

// read returns the content of the user's file. It reports false if the user has none that can be read.
func (f SettingsFile) read(user User) (string, bool) {
	places := []string{user.inHome(f.Name)}
	if f.Places != nil {
		places = f.Places(user)
	}
	for _, place := range places {
		if data, err := disk.ReadFile(os.OpenFile, place, maxSettingsFile); err == nil {
			return string(data), true
		}
	}
	return "", false
}

// holdsHostLogins reports whether the file can hold logins for any host. No line of such a file counts as public.
func (f SettingsFile) holdsHostLogins() bool {
	return f.Name == netrcFile || f.Name == gitConfigFile || f.Name == gitCredentialsFile
}

// RequiredSettings returns the settings files that tools find outside the sandbox's home directory and without which
// they refuse to start. A sandbox that cannot hide these files must let commands read them. A file is left out if it
// holds a secret that is not in the given files, which are those that the sandbox gets anyway.
func (m Machine) RequiredSettings(given map[string]string) []string {
	known := map[string]bool{}
	for _, content := range given {
		for line := range strings.Lines(content) {
			known[strings.TrimSpace(line)] = true
		}
	}
	revealsSecret := func(line string) bool {
		literal := withoutReferences(line)
		isSecret := secretSetting.MatchString(literal) || secret.CredentialName.MatchString(literal) || hasLogin(literal)
		return isSecret && !known[strings.TrimSpace(line)]
	}
	var paths []string
	for _, t := range all {
		if t.Registry.RequiredSettings == nil {
			continue
		}
		for _, path := range t.Registry.RequiredSettings(m.user) {
			data, err := disk.ReadFile(os.OpenFile, path, maxSettingsFile)
			if err == nil && !slices.ContainsFunc(strings.Split(string(data), "\n"), revealsSecret) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
