package deps

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pawl/internal/disk"
	"pawl/internal/testenv"
)

// pom returns a POM with some elements, and with dependencies that are written as GROUP:ARTIFACT:VERSION.
func pom(elements string, dependencies ...string) string {
	var list strings.Builder
	for _, d := range dependencies {
		parts := strings.Split(d, ":")
		fmt.Fprintf(&list, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>\n",
			parts[0], parts[1], parts[2])
	}
	return "<project><groupId>me</groupId><artifactId>app</artifactId><version>1</version>" + elements +
		"<dependencies>\n" + list.String() + "</dependencies></project>"
}

func repositories(id, url string) string {
	return "<repositories><repository><id>" + id + "</id><url>" + url + "</url></repository></repositories>"
}

// addMavenSettings adds elements to the user's settings.xml.
func (f *fixture) addMavenSettings(elements string) {
	files := f.sweep.Settings.Files
	files[mavenSettings] = strings.Replace(files[mavenSettings], "</settings>", elements+"</settings>", 1)
}

// mavenRequests returns the artifact and the Authorization header of each request for a Maven repository.
func (f *fixture) mavenRequests() string {
	var all []string
	for _, r := range f.server.Requests() {
		if parts := strings.Split(r.URL.Path, "/"); parts[1] == "maven" {
			all = append(all, strings.TrimSpace(parts[3]+" "+r.Header.Get("Authorization")))
		}
	}
	return strings.Join(sortedSet(all), ", ")
}

const mavenLogins = `<servers>
	<server><id>mirror</id><username>u</username><password>p</password></server>
	<server><id>corp</id><configuration><httpHeaders>
		<property><name>Authorization</name><value>Bearer corp</value></property>
	</httpHeaders></configuration></server>
</servers>`

func TestAPrivateMavenPackageIsSentToNoPublicService(t *testing.T) {
	f := newFixture(t, "maven g:open 1\nmaven g:secret 9\nosv A-1 Maven/g:open\nosv A-2 Maven/g:secret")
	corp := newFixture(t, "maven g:secret 1\nmaven g:secret 1.1")
	f.sweep.publicOSV, f.sweep.Options.OSV = f.sweep.Options.OSV, ""
	f.addMavenSettings(mavenLogins + "<profiles><profile><id>work</id>" + repositories("corp", corp.server.URL+"/maven") +
		"</profile></profiles><activeProfiles><activeProfile>work</activeProfile></activeProfiles>")
	f.expect(t, repo{"pom.xml": pom("", "g:open:1", "g:secret:1")},
		"vulnerable g:open 1 [A-1]…", "safe g:secret 1 → 1.1 $…")
	if got := f.mavenRequests(); got != "open Basic dTpw" {
		t.Errorf("the mirror of Central was asked for: %s", got)
	}
	if got := corp.mavenRequests(); got != "open Bearer corp, secret Bearer corp" {
		t.Errorf("the private repository was asked for: %s", got)
	}
}

func TestABuildCannotSendAMavenLoginToARepositoryOfItsChoice(t *testing.T) {
	for _, c := range []struct {
		id             string
		isUserRegistry bool
		want           string
	}{
		{"corp", false, "a"},
		{"corp", true, "a Bearer corp"},
		{"mirror", true, "a"}, // The settings bind this login to another host.
	} {
		f, other := newFixture(t, ""), newFixture(t, "maven g:a 1")
		f.addMavenSettings(mavenLogins)
		f.sweep.Settings.Guard.Allow(other.host()) // This server plays a public host.
		if c.isUserRegistry {
			f.addUserRegistry(other.host())
		}
		f.expect(t, repo{"pom.xml": pom(repositories(c.id, other.server.URL+"/maven"), "g:a:1")})
		if got := other.mavenRequests(); got != c.want {
			t.Errorf("%+v: the repository was asked for: %s", c, got)
		}
	}
}

func TestABuildCannotChooseAPrivateAddressOrADirectory(t *testing.T) {
	f, other := newFixture(t, ""), newFixture(t, "maven g:a 1")
	f.expect(t, repo{"pom.xml": pom(repositories("x", other.server.URL+"/maven"), "g:a:1")},
		"unread pom.xml [g:a]: …the sweep does not connect to…",
		"unread the Maven registry [g:a]: the sweep does not connect to…")
	dir := t.TempDir()
	const metadata = "<metadata><versioning><versions><version>1</version></versions></versioning></metadata>"
	testenv.Must(t, disk.WriteFiles(dir, map[string]string{"g/a/maven-metadata.xml": metadata}))
	f.expect(t, repo{"pom.xml": pom(repositories("x", "file://"+dir), "g:a:1")},
		"unread the Maven registry [g:a]: HOST answered 404…")
}

func TestMavenMirrors(t *testing.T) {
	for mirrorOf, want := range map[string]string{"*": "", "central,x": "", "*,!x": "a", "external:*": "a"} {
		f, declared := newFixture(t, "maven g:a 1"), newFixture(t, "")
		f.sweep.Settings.Guard.Allow(declared.host())
		f.sweep.Settings.Files[mavenSettings] = strings.Replace(f.server.MavenSettings(), "central", mirrorOf, 1)
		f.expect(t, repo{"pom.xml": pom(repositories("x", declared.server.URL+"/maven"), "g:a:1")})
		if got := declared.mavenRequests(); got != want {
			t.Errorf("with a mirror of %s, the declared repository was asked for %q, want %q", mirrorOf, got, want)
		}
	}
}

func TestTheAgeOfAMavenRelease(t *testing.T) {
	f := newFixture(t, `
		maven g:a 1.1 age=30
		maven g:a 1.2 age=2
		maven g:b 1.1 age=unknown
		maven g:b 2.0-M1 age=30
		maven g:c 1.1 age=unknown
		maven g:c 2.0-M1 age=2
	`)
	f.sweep.Options.MinAge = 7 * 24 * time.Hour
	f.expect(t, repo{"pom.xml": pom("", "g:a:1.0", "g:b:1.0", "g:c:1.0")},
		"trap g:a 1.0 → 1.2: it is 2 days old…",
		"trap g:c 1.0 → 1.1: the registry does not say how old it is, so it cannot pass min_age until…",
		"safe g:a 1.0 → 1.1 $…", "safe g:b 1.0 → 1.1 $…")
}

func TestAMavenVersionThatCannotBeResolvedIsNeverNoWork(t *testing.T) {
	const parent = "<parent><groupId>g</groupId><artifactId>%s</artifactId><version>1</version></parent>"
	f := newFixture(t, "maven g:a 1\nmaven g:loop 1 pom="+fmt.Sprintf(parent, "loop"))
	for want, source := range map[string]string{
		"the POM of g:gone 1 could not be read": pom(fmt.Sprintf(parent, "gone")),
		"its parents form a cycle":              pom(fmt.Sprintf(parent, "loop")),
		"without end":                           pom("<properties><v>${v}${v}</v></properties>", "g:a:${v}"),
		"no release matches":                    pom("", "g:a:[2,)"),
		"is not group:artifact:version":         pom("", "g:../a:1"),
	} {
		f.expectScanError(t, repo{"pom.xml": source}, want)
	}
	f.sweep.Options.Ignore = []string{"g:*"}
	f.expect(t, repo{"pom.xml": pom("", "g:a:${v}")})
	f.sweep.Settings.Files[mavenSettings] = "<settings>"
	f.expectScanError(t, repo{"pom.xml": pom("")}, "your settings.xml is not valid")
}

func TestAnIndirectMavenDependencyThatCannotBeRead(t *testing.T) {
	f := newFixture(t, "maven g:a 1 pom=<dependencies><dependency>"+
		"<groupId>g</groupId><artifactId>b</artifactId><version>1</version></dependency></dependencies>")
	files := repo{"pom.xml": pom("", "g:a:1")}
	found, err := f.sweep.Scan(t.Context(), testEnv{files: files})
	if err != nil || !strings.Contains(found.Text, "does not say what these packages of pom.xml depend on: g:b.") {
		t.Errorf("a package without a POM gave %q, %v", found.Text, err)
	}
	f.server.Fail("/maven/g/b", 403, "")
	f.expectScanError(t, files, "pom.xml for g:b: its own dependencies are not known")
}
