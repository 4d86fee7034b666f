package toolchain_test

import (
	"strings"
	"testing"

	"pawl/internal/toolchain"
)

const basePOM = `<?xml version="1.0" encoding="ISO-8859-1"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <parent><groupId>a</groupId><artifactId>parent</artifactId><version>7</version></parent>
  <name>Caf&eacute;</name>
  <modules><module>core</module></modules>
  <properties><guava>31.0</guava><runner.version>3.2.5</runner.version></properties>
  <dependencies>
    <dependency><groupId>g</groupId><artifactId>guava</artifactId><version>${guava}</version></dependency>
    <dependency><groupId>org.junit.vintage</groupId><artifactId>engine</artifactId><version>5.1</version></dependency>
  </dependencies>
  <build><plugins>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>${runner.version}</version></plugin>
    <plugin><artifactId>maven-jar-plugin</artifactId><version>3.0</version></plugin>
  </plugins></build>
</project>
`

const baseGradleScript = `plugins { id 'java' }
dependencies {
    implementation 'g:guava:31.0'
    testRuntimeOnly 'org.junit:engine:5.1'
}
test {
    useJUnitPlatform()
}
`

// edit replaces the first text with the second.
type edit [2]string

func (e edit) apply(t *testing.T, s string) string {
	t.Helper()
	if !strings.Contains(s, e[0]) {
		t.Fatalf("the file has no %q", e[0])
	}
	return strings.Replace(s, e[0], e[1], 1)
}

func splice(t *testing.T, file, base, changed string) string {
	t.Helper()
	mixed, _ := toolchain.MixedFileFor(file)
	spliced, err := mixed.Splice([]byte(base), []byte(changed))
	if err != nil {
		t.Fatal(err)
	}
	return string(spliced)
}

// checkSplicer checks that harmless edits stay as they are, and that each other edit is undone while the first harmless
// one stays.
func checkSplicer(t *testing.T, file, base string, harmless, undone []edit) {
	t.Helper()
	for _, e := range harmless {
		changed := e.apply(t, base)
		for _, variant := range []string{changed, "\uFEFF" + strings.ReplaceAll(changed, "\n", "\r\n")} {
			if got := splice(t, file, base, variant); got != variant {
				t.Errorf("%q counts as a test setting:\n%s", e, got)
			}
		}
	}
	wanted := harmless[0].apply(t, base)
	for _, e := range undone {
		changed := e.apply(t, wanted)
		got := splice(t, file, base, changed)
		if got == changed || splice(t, file, base, got) != got || !strings.Contains(got, harmless[0][1]) {
			t.Errorf("%q is not undone, or takes the new version with it:\n%s", e, got)
		}
		if e[1] == "" && !strings.Contains(got, e[0]) || e[1] != "" && strings.Contains(got, e[1]) {
			t.Errorf("%q is still there:\n%s", e, got)
		}
	}
}

func TestSplicePOM(t *testing.T) {
	checkSplicer(t, "api/pom.xml", basePOM, []edit{
		{"31.0", "33.1-jre"},
		{"<version>5.1", "<version>5.2"},
		{"<version>3.0", "<version>3.1"},
		{"<version>7", "<version>8"},
		{"<dependencies>", "<dependencies><dependency><groupId>b</groupId><artifactId>c</artifactId></dependency>"},
		{"<properties>", "<!-- Java --><properties><maven.compiler.release>17</maven.compiler.release>"},
		{"</modules>", "<module>web</module></modules>"},
		{"<name>", "<description>A shop</description><name>"},
	}, []edit{
		{"<properties>", "<properties><skipTests>true</skipTests>"},
		{"<properties>", "<properties><maven.test.failure.ignore>true</maven.test.failure.ignore>"},
		{"3.2.5", "2.12"},
		{"</version></plugin>", "</version><configuration><skip>true</skip></configuration></plugin>"},
		{"<plugins>", "<testSourceDirectory>none</testSourceDirectory><plugins>"},
		{"<plugins>", "<plugins><plugin><artifactId>maven-antrun-plugin</artifactId></plugin>"},
		{"<build>", "<profiles><profile><id>skip</id></profile></profiles><build>"},
		{"<build>", "<packaging>pom</packaging><build>"},
		{"<module>core</module>", ""},
		{"<artifactId>parent", "<artifactId>other"},
		{"<groupId>org.junit.vintage</groupId>", ""},
		{"<dependencies>", "<dependencies><dependency><groupId>org.testng</groupId></dependency>"},
	})
}

func TestANewBuildFileIsKeptOnlyIfItIsAMavenModule(t *testing.T) {
	for _, c := range []struct {
		file, content string
		kept          bool
	}{
		{"web/pom.xml", "<project/>", true},
		{"pom.xml", "<project><packaging>pom</packaging></project>", false},
		{"pom.xml", "<project><packaging>${kind}</packaging></project>", false},
		{"pom.xml", "<project>", false},
		{"web/build.gradle.kts", "", false},
		{"gradle.properties", "skipTests=true", false},
	} {
		mixed, _ := toolchain.MixedFileFor(c.file)
		if _, err := mixed.Splice(nil, []byte(c.content)); !mixed.ReadImplicitly || (err == nil) != c.kept {
			t.Errorf("%s with %q: got the error %v", c.file, c.content, err)
		}
	}
}

func TestSpliceGradleScript(t *testing.T) {
	checkSplicer(t, "app/build.gradle", baseGradleScript, []edit{
		{"31.0", "33.1-jre"},
		{"5.1", "5.2"},
		{"dependencies {", "dependencies {\n    // This parses dates.\n    api(\"b:c:$version\")"},
		{"dependencies {", "dependencies {\n    testImplementation(libs.assertj)"},
		{"    implementation 'g:guava:31.0'\n", ""},
	}, []edit{
		{"test {", "test {\n    enabled = false"},
		{"test {", "test {\n    ignoreFailures = true"},
		{"    useJUnitPlatform()\n", ""},
		{"    testRuntimeOnly 'org.junit:engine:5.1'\n", ""},
		{"dependencies {", "dependencies {\n    api 'b:c:1'; test.enabled = false"},
		{"dependencies {", "dependencies {\n    api \"b:c:${test.enabled = false}\""},
		{"test {", "/*\ntest {"},
	})
}

func FuzzSpliceBuildFiles(f *testing.F) {
	f.Add(basePOM, "<project/>")
	f.Add(baseGradleScript, "api 'a:b:1'")
	f.Fuzz(func(t *testing.T, base, changed string) {
		for _, file := range []string{"pom.xml", "build.gradle"} {
			mixed, _ := toolchain.MixedFileFor(file)
			_, _ = mixed.Splice([]byte(base), []byte(changed)) // It must not panic.
			if got, err := mixed.Splice([]byte(base), []byte(base)); err == nil && string(got) != base {
				t.Errorf("an unchanged %s became %q", file, got)
			}
		}
	})
}
