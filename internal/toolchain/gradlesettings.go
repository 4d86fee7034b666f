package toolchain

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/magiconair/properties"

	"pawl/internal/disk"
	"pawl/internal/text"
)

// gradleProperties is the name of Gradle's properties in [Registry.Files].
const gradleProperties = gradleHome + "/gradle.properties"

const (
	gradleJVMArgs = "org.gradle.jvmargs"
	// withheldValue stands for a credential that a sandbox does not get. A script that reads it must still run.
	withheldValue = "withheld"
)

var (
	// gradleJDKProperties name the JDKs that Gradle may use.
	gradleJDKProperties = []string{"org.gradle.java.home", "org.gradle.java.installations.paths"}

	// gradleURLProperty matches the name of a repository's URL. Its group is the prefix of the repository's login.
	gradleURLProperty = compileOnce(`(?i)^(.*?)[._-]?(context|base)?[._-]?(url|uri|repo|repository|mirror)$`)
	// gradleLoginSuffix matches what follows a repository's name in the properties of its login.
	gradleLoginSuffix = compileOnce(`(?i)[._-]?(user(name)?|pass(word)?|(api)?key|token|AuthHeader(Name|Value))$`)
	// gradlePublishing matches the properties of services from which nothing is installed.
	gradlePublishing = compileOnce(`(?i)publish|deploy|signing|ossrh|sonatype|mavenCentral|sonar|scan|develocity|^POM_`)
	gradleProxy      = compileOnce(`^systemProp\.https?\.(proxy|nonProxy)`)
)

func gradleUserHome(u User) string { return cmp.Or(u.Env["GRADLE_USER_HOME"], u.inHome(gradleHome)) }

// readGradleProperties returns the properties in the user's file and in the user's variables.
func readGradleProperties(u User) map[string]string {
	values := map[string]string{}
	for variable, value := range u.Env {
		if name, ok := strings.CutPrefix(variable, "ORG_GRADLE_PROJECT_"); ok && name != "" {
			values[name] = value
		}
	}
	// A file that cannot be read or parsed stops the user's own Gradle too, so nothing can depend on it.
	data, _ := disk.ReadFile(os.OpenFile, filepath.Join(gradleUserHome(u), "gradle.properties"), maxSettingsFile)
	source, _ := text.Decode(data)
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	if loaded, err := loader.LoadBytes([]byte(source)); err == nil {
		maps.Copy(values, loaded.Map())
	}
	return values
}

func formatProperties(values map[string]string) string {
	file := properties.NewProperties()
	file.DisableExpansion = true
	file.WriteSeparator = "="
	for _, name := range slices.Sorted(maps.Keys(values)) {
		_, _, _ = file.Set(name, values[name]) // Only expansion can fail.
	}
	var out strings.Builder
	_, _ = file.Write(&out, properties.ISO_8859_1)
	return out.String()
}

// parseGradleSettings reads the user's properties and those init scripts that say where packages are.
func parseGradleSettings(u User) ParsedSettings {
	parsed := ParsedSettings{Public: map[string]string{}, Private: map[string]string{}}
	var code strings.Builder
	for name, script := range readInitScripts(u) {
		public, secrets := withoutScriptSecrets(script)
		parsed.Secrets = append(parsed.Secrets, secrets...)
		if strings.Contains(strings.ToLower(script), "repositor") {
			parsed.Public[name], parsed.Private[name] = public, script
			parsed.URLs = append(parsed.URLs, scriptURL().FindAllString(withoutLogins(script), -1)...)
			code.WriteString(script)
		}
	}
	if values := readGradleProperties(u); len(values) > 0 {
		addGradleProperties(&parsed, values, code.String())
	}
	return parsed
}

// addGradleProperties adds the properties that say where packages are, and those that are plain. A login is only
// added if it belongs to the proxy, to a URL with the same prefix, or to a repository in the init scripts' code.
func addGradleProperties(parsed *ParsedSettings, values map[string]string, code string) {
	public, private := map[string]string{}, map[string]string{}
	var repositories []string
	for name, value := range values {
		match := gradleURLProperty().FindStringSubmatch(name)
		if isScriptURL(value) && (match != nil && !gradlePublishing().MatchString(name) || strings.Contains(code, name)) {
			public[name], private[name] = withoutLogins(value), value
			parsed.URLs = append(parsed.URLs, public[name])
			if match != nil {
				repositories = append(repositories, strings.ToLower(match[1]))
			}
		}
	}
	for name, value := range values {
		parsed.Secrets = append(parsed.Secrets, loginSecrets(value)...)
		if jvmSecretName().MatchString(name) || strings.HasSuffix(name, "AuthHeaderValue") {
			parsed.Secrets = append(parsed.Secrets, value)
		}
		owner := gradleLoginSuffix().ReplaceAllString(name, "")
		isOwned := owner != name && (slices.Contains(repositories, strings.ToLower(owner)) ||
			strings.Contains(code, `"`+owner+`"`) || strings.Contains(code, `'`+owner+`'`))
		isProxy := gradleProxy().MatchString(name)
		switch {
		case private[name] != "":
		case name == gradleJVMArgs:
			limits := slices.DeleteFunc(strings.Fields(value), func(option string) bool {
				return !strings.HasPrefix(option, "-X")
			})
			public[name], private[name] = strings.Join(limits, " "), strings.Join(limits, " ")
		case isPlainProperty(name, value) && !isOwned, slices.Contains(gradleJDKProperties, name),
			isProxy && !jvmLoginName().MatchString(name):
			public[name], private[name] = value, value
		case isProxy:
			private[name] = value
		case isOwned, strings.Contains(code, name) && !gradlePublishing().MatchString(name):
			public[name], private[name] = withheldValue, value
		case jvmLoginName().MatchString(name) && !strings.HasPrefix(name, "systemProp.") &&
			!gradlePublishing().MatchString(name):
			// A project's build script may fail without the property, even if it never uses the value.
			public[name], private[name] = withheldValue, withheldValue
		}
	}
	parsed.Public[gradleProperties] = formatProperties(public)
	parsed.Private[gradleProperties] = formatProperties(private)

	proxy := func(name string) string {
		return cmp.Or(values["systemProp.https."+name], values["systemProp.http."+name])
	}
	parsed.WebProxy = jvmWebProxy(proxy("proxyHost"), cmp.Or(proxy("proxyPort"), "80"),
		proxy("proxyUser"), proxy("proxyPassword"), proxy("nonProxyHosts"))
}

func gradleJDKs(u User) []string {
	values := readGradleProperties(u)
	var dirs []string
	for _, name := range gradleJDKProperties {
		dirs = append(dirs, strings.Split(values[name], ",")...)
	}
	return onlyJDKs(dirs)
}
