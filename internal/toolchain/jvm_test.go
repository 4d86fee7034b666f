package toolchain_test

import (
	"testing"

	"pawl/internal/run"
)

const (
	jvmFetch   = `sh "$HOME/.jvm/fetch.sh" `
	mavenTest  = " --batch-mode --fail-at-end test"
	gradleTest = " --continue test"
)

func TestDetectMavenAndGradle(t *testing.T) {
	wrapped := files{"pom.xml": "", "mvnw": "", ".mvn/wrapper/maven-wrapper.properties": ""}
	both := files{"pom.xml": "", "build.gradle": ""}
	checkDetections(t, map[string]detection{
		"Maven wins over a Makefile": {
			files: files{"pom.xml": "", "Makefile": "test:\n"},
			setup: jvmFetch + "mvn", gates: []string{"test: mvn" + mavenTest},
		},
		"modules are part of their build": {
			files: files{
				"api/pom.xml":      "<project><modules><module>core</module></modules></project>",
				"api/core/pom.xml": "", "api/core/src/test/java/ATest.java": "",
				"app/settings.gradle.kts": "", "app/ui/build.gradle.kts": "", "app/ui/src/test/kotlin/A.kt": "",
			},
			setup: "(cd api && " + jvmFetch + "mvn) && (cd app && " + jvmFetch + "gradle)",
			gates: []string{"api-test: cd api && mvn" + mavenTest, "app-test: cd app && gradle" + gradleTest},
		},
		"a project without tests is only built": {
			files: files{"a/pom.xml": "", "a/src/test/java/ATest.java": "", "b/build.gradle": ""},
			setup: "(cd a && " + jvmFetch + "mvn) && (cd b && " + jvmFetch + "gradle)",
			gates: []string{"a-test: cd a && mvn" + mavenTest, "b-build: cd b && gradle classes"},
		},
		"only a wrapper": {
			files: wrapped, missing: "mvn", setup: jvmFetch + "./mvnw", gates: []string{"test: ./mvnw" + mavenTest},
		},
		"a wrapper and the program": {
			files: wrapped, setup: jvmFetch + "./mvnw",
			gates: []string{
				"test: if ./mvnw --version >/dev/null 2>&1; then ./mvnw" + mavenTest + "; else mvn" + mavenTest + "; fi",
			},
		},
		"a wrapper without its files": {
			files: files{"build.gradle": "", "gradlew": ""},
			setup: jvmFetch + "gradle", gates: []string{"test: gradle" + gradleTest},
		},
		"two builds of the same code": {files: both, setup: jvmFetch + "mvn", gates: []string{"test: mvn" + mavenTest}},
		"two builds, and no Maven": {
			files: both, missing: "mvn", setup: jvmFetch + "gradle", gates: []string{"test: gradle" + gradleTest},
		},
	})
}

func TestSetupFetchesThePluginsOfDeclaredGates(t *testing.T) {
	commands := detection{files: files{"pom.xml": ""}}.detect(t)
	for gate, want := range map[string]string{
		"mvn -B -o test":            "",
		"mvn -o verify -P ci":       " && " + jvmFetch + "mvn verify -P ci",
		"./mvnw checkstyle:check":   " && " + jvmFetch + "./mvnw checkstyle:check",
		"mvn verify deploy":         "",
		"mvn verify; ./smoke.sh":    "",
		"mvn verify -Da=$(whoami)":  "",
		"make verify":               "",
		"mvn verify -Drelease=true": " && " + jvmFetch + "mvn verify -Drelease=true",
	} {
		if got := commands.SetupWith([]run.Gate{{Run: gate}}).Run; got != jvmFetch+"mvn"+want {
			t.Errorf("for %q, setup is %s", gate, got)
		}
	}
}
