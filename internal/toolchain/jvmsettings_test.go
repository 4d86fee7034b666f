package toolchain_test

import (
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pawl/internal/testenv"
	"pawl/internal/toolchain"
)

const mavenSettings = "\uFEFF" + `<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
  <localRepository>/home/me/packages</localRepository>
  <!-- <password>SECRET-comment</password> -->
  <mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>https://${env.MIRROR}/maven</url></mirror></mirrors>
  <servers>
    <server><id>corp</id><username>me</username><password><![CDATA[SECRET-mirror]]></password></server>
    <server><id>extra</id><configuration><httpHeaders>
      <property><name>Private-Token</name><value>${env.EXTRA}</value></property>
    </httpHeaders></configuration></server>
    <server><id>ossrh</id><username>me</username><password>SECRET-publish</password></server>
  </servers>
  <proxies><proxy>
    <host>web.test</host><port>3128</port><username>me</username><password>SECRET-proxy</password>
    <nonProxyHosts>*.inside.test|localhost</nonProxyHosts>
  </proxy></proxies>
  <profiles><profile><id>work</id>
    <properties><gpg.passphrase>SECRET-gpg</gpg.passphrase><odd>SECRET-odd</odd></properties>
    <repositories><repository><id>extra</id><url>https://me:SECRET-url@extra.test/</url></repository></repositories>
  </profile></profiles>
</settings>`

func plantedSecrets(value any) string {
	found := regexp.MustCompile(`SECRET-\w+`).FindAllString(fmt.Sprint(value), -1)
	slices.Sort(found)
	return strings.ReplaceAll(strings.Join(slices.Compact(found), " "), "SECRET-", "")
}

// checkCredentials checks which secrets setup on the base gets and which are redacted, and that nothing else gets any.
func checkCredentials(t *testing.T, m toolchain.Machine, given, redacted string) {
	t.Helper()
	credentials := m.Credentials(nil)
	if got := plantedSecrets(credentials.Files); got != given || !credentials.Any {
		t.Errorf("setup gets %q (any: %t), want %q", got, credentials.Any, given)
	}
	if got := plantedSecrets(credentials.Secrets); got != redacted {
		t.Errorf("the redacted secrets are %q, want %q", got, redacted)
	}
	for _, r := range []toolchain.Registry{m.PublicRegistry(), m.OfflineRegistry()} {
		if got := plantedSecrets([]any{r.Env, m.HomeFiles(toolchain.Layout{}, r.Files, true)}); got != "" {
			t.Errorf("the public settings hold %s", got)
		}
	}
}

// checkWebProxy checks that Pawl uses the proxy web.test, and that a sandbox behind Pawl's proxy does not.
func checkWebProxy(t *testing.T, m toolchain.Machine) {
	t.Helper()
	const proxy = "http://me:SECRET-proxy@web.test:3128"
	for host, want := range map[string]string{"corp.test": proxy, "a.inside.test": "<nil>"} {
		if via, err := m.WebProxy()(&url.URL{Scheme: "https", Host: host}); err != nil || fmt.Sprint(via) != want {
			t.Errorf("the proxy for %s is %v (%v)", host, via, err)
		}
	}
	r := m.Credentials(nil).Registry
	r.DropWebProxy()
	if got := fmt.Sprint(r.Files); strings.Contains(got, "web.test") || strings.Contains(got, "SECRET-proxy") {
		t.Errorf("the sandbox gets %s", got)
	}
}

func TestMavenSettings(t *testing.T) {
	home := testenv.Dir(t, files{".m2/settings.xml": mavenSettings})
	m := toolchain.InspectMachine(toolchain.Env{"HOME": home, "MIRROR": "corp.test", "EXTRA": "SECRET-header"})
	checkCredentials(t, m, "header mirror proxy url", "gpg header mirror proxy publish url")
	checkWebProxy(t, m)

	offline := m.OfflineRegistry().Files[toolchain.MavenSettings]
	if !strings.Contains(offline, "<url>https://corp.test/maven</url>") || strings.Contains(offline, "/home/me") {
		t.Errorf("a build gets %s", offline)
	}
	hosts := fmt.Sprint(m.RegistryHosts())
	if !strings.Contains(hosts, "corp.test:443") || !strings.Contains(hosts, "extra.test:443") ||
		strings.Contains(hosts, "apache.org") || strings.Contains(hosts, "web.test") {
		t.Errorf("the registries are %s", hosts)
	}
}

func TestMavensMasterPasswordGoesOnlyWithAnEncryptedPassword(t *testing.T) {
	for password, want := range map[string]string{"{SECRET-a=}": "a master", "SECRET-a": "a"} {
		home := testenv.Dir(t, files{
			".m2/settings-security.xml": "<settingsSecurity><master>{SECRET-master}</master></settingsSecurity>",
			".m2/settings.xml": "<settings><mirrors><mirror><id>a</id></mirror></mirrors>" +
				"<servers><server><id>a</id><password>" + password + "</password></server></servers></settings>",
		})
		checkCredentials(t, toolchain.InspectMachine(toolchain.Env{"HOME": home}), want, "a master")
	}
}

func TestTheSettingsOfMavensInstallationAreFilteredAndHidden(t *testing.T) {
	for settings, hidden := range map[string]bool{mavenSettings: true, "<settings><pass": true, "<settings/>": false} {
		dir := testenv.Dir(t, files{"bin/mvn": "#!/bin/sh\n", "conf/settings.xml": settings})
		testenv.Must(t, os.Chmod(dir+"/bin/mvn", 0o700))
		m := toolchain.InspectMachine(toolchain.Env{"HOME": t.TempDir(), "PATH": dir + "/bin"})
		if (len(m.Hidden) > 0) != hidden {
			t.Errorf("with %.20q, the hidden files are %q", settings, m.Hidden)
		}
		if settings == mavenSettings {
			checkCredentials(t, m, "mirror proxy url", "gpg mirror proxy publish url")
		}
	}
}

func TestBrokenMavenSettingsStopMavenAndAreNotQuoted(t *testing.T) {
	home := testenv.Dir(t, files{".m2/settings.xml": "<settings><password>a&SECRET-broken;</password></settings>"})
	got := toolchain.InspectMachine(toolchain.Env{"HOME": home}).Registry(true).Files
	if !strings.Contains(got[".m2/settings.error"], "settings.xml cannot be read") || plantedSecrets(got) != "" {
		t.Errorf("the files are %q", got)
	}
}

func TestGradleSettings(t *testing.T) {
	home := testenv.Dir(t, files{
		".gradle/gradle.properties": strings.Join([]string{
			"corpUrl=https://corp.test/maven", "corpUsername=me", "corpPassword : SECRET-\\\r\n  corp",
			"otherPassword=SECRET-other", "signing.password=SECRET-signing", "odd=SECRET-odd", "# old=SECRET-comment",
			"sonar.projectKey=SECRET-none", "org.gradle.parallel=true", "org.gradle.jvmargs=-Xmx1g -Da=SECRET-option",
			"systemProp.https.proxyHost=web.test", "systemProp.https.proxyPort=3128", "systemProp.https.proxyUser=me",
			"systemProp.https.proxyPassword=SECRET-proxy", "systemProp.http.nonProxyHosts=*.inside.test",
		}, "\r\n"),
		".gradle/init.gradle": `def word = 'hunter' // SECRET-comment
allprojects { repositories {
    maven { url 'https://mirror.test/m2'; credentials { username 'me'; password word } }
    maven { url 'https://me:SECRET-url@second.test/'; credentials.password = "SECRET-script" }
    maven { name = 'named'; url 'https://third.test/'; credentials(PasswordCredentials) }
} }`,
		".gradle/init.d/slashy.gradle":    "repositories { maven { credentials.password = /SECRET-slashy/ } }",
		".gradle/init.d/scans.gradle.kts": `accessToken = "SECRET-scans"`,
	})
	m := toolchain.InspectMachine(toolchain.Env{"HOME": home, "ORG_GRADLE_PROJECT_namedPassword": "SECRET-named"})
	checkCredentials(t, m, "corp named proxy script slashy url", "corp named other proxy scans script signing url")
	checkWebProxy(t, m)

	offline := fmt.Sprint(m.OfflineRegistry().Files)
	for _, want := range []string{
		"'https://mirror.test/m2'", "name = 'named'", "parallel=true", "jvmargs=-Xmx1g\n", "otherPassword=withheld",
	} {
		if !strings.Contains(offline, want) || strings.Contains(offline, "hunter") {
			t.Errorf("a build needs %q and no password, and gets %s", want, offline)
		}
	}
	hosts := fmt.Sprint(m.RegistryHosts())
	for _, want := range []string{"corp.test:443", "mirror.test:443", "second.test:443"} {
		if !strings.Contains(hosts, want) {
			t.Errorf("%s is not among the registries %s", want, hosts)
		}
	}
}

func TestJVMSettingsWithoutALoginAreNoCredential(t *testing.T) {
	home := testenv.Dir(t, files{
		".m2/settings.xml": "<settings><mirrors><mirror><id>a</id><url>https://a.test</url></mirror></mirrors>" +
			"<servers><server><id>ossrh</id><password>publishes</password></server></servers></settings>",
		".gradle/gradle.properties": "ossrhPassword=publishes\n",
		".gradle/init.gradle":       "allprojects { repositories { maven { url 'https://a.test' } } }\n",
	})
	if c := toolchain.InspectMachine(toolchain.Env{"HOME": home}).Credentials(nil); c.Any {
		t.Errorf("the settings count as credentials: %q", c.Files)
	}
}
