package toolchain

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beevik/etree"

	"pawl/internal/disk"
)

// These are names in [Registry.Files].
const (
	// MavenSettings has the user's settings and the installation's as one file, with their references resolved.
	MavenSettings = ".m2/settings.xml"
	// MavenError takes the place of settings that cannot be read, and says why. ~/.mavenrc ends Maven with it.
	MavenError = ".m2/settings.error"
)

const (
	// mavenSecurity holds the master password, with which Maven decrypts the passwords in its settings.
	mavenSecurity = ".m2/settings-security.xml"
	// mavenToolchains lists the JDKs among which a build may choose.
	mavenToolchains = ".m2/toolchains.xml"
)

var (
	// mavenSections are the parts of the settings that a sandbox may get. The local repository is not among them.
	mavenSections = []string{"mirrors", "servers", "proxies", "profiles", "activeProfiles", "pluginGroups"}

	mavenReference    = compileOnce(`\$\{([\w.-]+)\}`)
	encryptedPassword = compileOnce(`<password>[^<]*\{[^<]+\}`)
)

// parseMavenSettings reads the user's settings and those of the installation, and merges them into one file.
func parseMavenSettings(u User) ParsedSettings {
	parsed := ParsedSettings{Public: map[string]string{}, Private: map[string]string{}}
	add := func(name, content string) { parsed.Public[name], parsed.Private[name] = content, content }
	if toolchains := readMavenToolchains(u); toolchains != nil {
		add(mavenToolchains, formatXML(toolchains))
	}
	settings, err := readMavenSettings(u)
	if err != nil {
		// Going on without the settings would bypass the user's mirror.
		add(MavenError, err.Error()+"\n")
		return parsed
	}
	if len(settings.ChildElements()) == 0 {
		return parsed
	}

	public, private := filterMavenSettings(settings, u, false), filterMavenSettings(settings, u, true)
	parsed.Public[MavenSettings], parsed.Private[MavenSettings] = formatSections(public), formatSections(private)
	parsed.Secrets = mavenSecrets(settings, u)
	for _, repository := range mavenRepositories(public) {
		parsed.URLs = append(parsed.URLs, childText(repository, "url"))
	}
	for _, proxy := range private.FindElements("proxies/proxy") {
		if childText(proxy, "active") != "false" && parsed.WebProxy == (WebProxy{}) {
			parsed.WebProxy = jvmWebProxy(childText(proxy, "host"), cmp.Or(childText(proxy, "port"), "8080"),
				childText(proxy, "username"), childText(proxy, "password"), childText(proxy, "nonProxyHosts"))
		}
	}
	if security, err := readMavenFile(u.inHome(mavenSecurity), "settingsSecurity"); err == nil {
		parsed.Secrets = append(parsed.Secrets, childText(security, "master"))
		if encryptedPassword().MatchString(parsed.Private[MavenSettings]) {
			parsed.Private[mavenSecurity] = formatXML(security)
		}
	}
	return parsed
}

func readMavenFile(file, root string) (*etree.Element, error) {
	data, err := disk.ReadFile(os.OpenFile, file, maxSettingsFile)
	if err != nil {
		return nil, err
	}
	return parseMavenXML(data, root)
}

// installedMavenSettings returns the path of the settings that are part of the user's Maven, if Maven is installed.
func installedMavenSettings(u User) []string {
	mvn, ok := disk.LookPath("mvn", u.Env["PATH"])
	if !ok {
		return nil
	}
	target, err := filepath.EvalSymlinks(mvn)
	if err != nil {
		return nil
	}
	// Homebrew's program is a script that starts the one in libexec.
	home := filepath.Dir(filepath.Dir(target))
	return []string{filepath.Join(home, "conf/settings.xml"), filepath.Join(home, "libexec/conf/settings.xml")}
}

// hiddenMavenSettings returns the installation's settings, unless they are known to hold no credential.
func hiddenMavenSettings(u User) []string {
	return slices.DeleteFunc(installedMavenSettings(u), func(file string) bool {
		settings, err := readMavenFile(file, "settings")
		return errors.Is(err, fs.ErrNotExist) || err == nil && len(mavenSecrets(settings, u)) == 0
	})
}

// readMavenSettings merges the settings as Maven does: an entry of the user's replaces the installation's entry that
// has the same ID.
func readMavenSettings(u User) (*etree.Element, error) {
	merged := etree.NewElement("settings")
	for _, file := range append([]string{u.inHome(MavenSettings)}, installedMavenSettings(u)...) {
		settings, err := readMavenFile(file, "settings")
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			// The parser's message is left out, because it may quote a password.
			return nil, fmt.Errorf("%s cannot be read as Maven's settings: correct the file, or remove it", file)
		}
		for _, name := range mavenSections {
			for _, entry := range settings.FindElements(name + "/*") {
				id := childText(entry, "id")
				hasID := func(e *etree.Element) bool { return id != "" && childText(e, "id") == id }
				if section := ensureChild(merged, name); !slices.ContainsFunc(section.ChildElements(), hasID) {
					section.AddChild(entry.Copy())
				}
			}
		}
	}
	return merged, nil
}

// ensureChild returns the child element with a name, which it creates if it must.
func ensureChild(e *etree.Element, tag string) *etree.Element {
	if child := e.SelectElement(tag); child != nil {
		return child
	}
	return e.CreateElement(tag)
}

// mavenRepositories returns the mirrors and the repositories from which Maven downloads.
func mavenRepositories(settings *etree.Element) []*etree.Element {
	repositories := slices.Concat(
		settings.FindElements("mirrors/mirror"),
		settings.FindElements("profiles/profile/repositories/repository"),
		settings.FindElements("profiles/profile/pluginRepositories/pluginRepository"),
	)
	return slices.DeleteFunc(repositories, func(e *etree.Element) bool { return childText(e, "blocked") == "true" })
}

// filterMavenSettings returns the settings without any credential or, if credentials is set, with those for the proxy
// and for the repositories that the settings themselves list. A server that only a project's pom.xml refers to is
// left out, because the project would choose the host to which the password is sent.
func filterMavenSettings(original *etree.Element, u User, credentials bool) *etree.Element {
	settings := original.Copy()
	values := map[string]string{}
	for _, properties := range settings.FindElements("profiles/profile/properties") {
		for _, property := range properties.ChildElements() {
			values[property.Tag] = property.Text()
		}
		removeChildren(properties, func(e *etree.Element) bool { return !isPlainProperty(e.Tag, e.Text()) })
	}
	for name, value := range u.Env {
		values["env."+name] = value
	}

	var ids []string
	for _, repository := range mavenRepositories(settings) {
		ids = append(ids, childText(repository, "id"))
	}
	if servers := settings.SelectElement("servers"); servers != nil {
		removeChildren(servers, func(e *etree.Element) bool {
			return !credentials || !slices.Contains(ids, childText(e, "id"))
		})
		for _, server := range servers.ChildElements() {
			keepChildren(server, "id", "username", "password", "configuration")
		}
	}
	if !credentials {
		for _, proxy := range settings.FindElements("proxies/proxy") {
			keepChildren(proxy, "id", "active", "protocol", "host", "port", "nonProxyHosts")
		}
	}

	// A sandbox has neither the user's variables nor all the properties, so references are resolved here.
	for _, e := range settings.FindElements(".//*") {
		if len(e.ChildElements()) > 0 {
			continue
		}
		value := mavenReference().ReplaceAllStringFunc(e.Text(), func(reference string) string {
			name := strings.Trim(reference, "${}")
			if value, ok := values[name]; ok && (credentials || !jvmLoginName().MatchString(name)) {
				return value
			}
			return reference
		})
		if !credentials {
			value = withoutLogins(value)
		}
		e.SetText(value)
	}
	return settings
}

// mavenSecrets returns all the credentials in the settings, whether or not any sandbox gets them.
func mavenSecrets(settings *etree.Element, u User) []string {
	var secrets []string
	for _, e := range settings.FindElements(".//*") {
		value := mavenReference().ReplaceAllStringFunc(e.Text(), func(reference string) string {
			return u.Env[strings.TrimPrefix(strings.Trim(reference, "${}"), "env.")]
		})
		secrets = append(secrets, loginSecrets(value)...)
		isHeader := e.Tag == "value" && e.Parent().Parent().NotNil().Tag == "httpHeaders"
		switch {
		case isHeader && jvmLoginName().MatchString(childText(e.Parent(), "name")):
			_, token, _ := strings.Cut(value, " ") // The value may start with a scheme, such as Bearer.
			secrets = append(secrets, value, token)
		case jvmSecretName().MatchString(e.Tag) && e.Tag != "privateKey", e.Tag == "sonar.login":
			secrets = append(secrets, value)
		}
	}
	return secrets
}

// formatSections writes each section on a line of its own, so that [Registry.DropWebProxy] can remove the proxies.
func formatSections(settings *etree.Element) string {
	lines := []string{"<settings>"}
	for _, section := range settings.ChildElements() {
		lines = append(lines, formatXML(section))
	}
	return strings.Join(lines, "\n") + "\n</settings>\n"
}

// readMavenToolchains returns the JDKs in the user's list of toolchains, or nil if there is no list.
func readMavenToolchains(u User) *etree.Element {
	toolchains, err := readMavenFile(u.inHome(mavenToolchains), "toolchains")
	if err != nil {
		return nil
	}
	removeChildren(toolchains, func(e *etree.Element) bool { return childText(e, "type") != "jdk" })
	return toolchains
}

func mavenJDKs(u User) []string {
	var dirs []string
	for _, home := range readMavenToolchains(u).NotNil().FindElements("toolchain/configuration/jdkHome") {
		dirs = append(dirs, home.Text())
	}
	return onlyJDKs(dirs)
}
