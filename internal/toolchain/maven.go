package toolchain

import (
	"strings"

	"pawl/internal/outline"
)

var mavenToolchain = Toolchain{
	Name: "maven",
	Project: ProjectRules{
		Markers:      []string{"pom.xml"},
		Detect:       detectMaven,
		Within:       withinMaven,
		HasTests:     hasJVMTests,
		SetupForGate: maven.setupForGate,
	},
	Dependencies: DependencyRules{
		Manifests:    []string{`pom\.xml`, `maven-wrapper\.properties`},
		ManifestDirs: []string{".mvn"},
		Outputs:      []string{`maven-wrapper\.jar`, `MavenWrapperDownloader\.class`},
		ScratchDirs:  []string{"target"},
	},
	Programs: ProgramRules{Tools: []string{"mvn"}},
	Installation: InstallationRules{
		Dirs:           mavenJDKs,
		PrivateDirs:    func(u User) []string { return []string{u.inHome(".m2")} },
		Hidden:         hiddenMavenSettings,
		InstallMarkers: []string{"boot/plexus*"},
	},
	Sandbox: SandboxRules{
		Downloads: []string{"maven"},
		// Maven keeps downloads beside its credentials, so its directory is private and only links to the downloads.
		HomeLinks: map[string]string{".m2/repository": "maven/repository", ".m2/wrapper": "maven/wrapper"},
		FreshDirs: []string{".m2"},
		HomeFiles: func(User, Layout, bool) map[string]string {
			return map[string]string{".mavenrc": jvmHomeFile("mavenrc"), ".m2/global-settings.xml": "<settings/>\n"}
		},
		OfflineEnv: Env{"MAVEN_ARGS": "--offline"},
	},
	Registry: RegistryRules{
		Defaults: []DefaultRegistry{
			{Hosts: mavenCentral, ReplacedBy: `<mirrors>.*<mirrorOf>([^<]*,)?(central|(external:)?\*)[,<]`},
		},
		Variables: []string{`MVNW_(REPOURL|USERNAME|PASSWORD)$`},
		Parse:     parseMavenSettings,
	},
	Tests: TestRules{
		Narrow:   narrowMavenTest,
		Scripts:  []string{"**/mvnw"},
		Settings: []string{"**/.mvn/*"},
		Mixed: []MixedFile{
			// A new file counts, because Maven looks for a parent in the directory above before it downloads one.
			{Name: "pom.xml", Splice: splicePOM, ReadImplicitly: true},
			{Name: "pom-*.xml", Splice: splicePOM},
			{Name: "*-pom.xml", Splice: splicePOM},
		},
		FailureLines: []string{`<<< (FAILURE|ERROR)!`, `^(Failed tests|Tests in error):`},
		PassLines:    []string{`Tests run: \d+, Failures: 0, Errors: 0`},
	},
	Source: jvmSource(".java", outline.Semicolons, `(^|/)(module|package)-info\.java$`, `(^|/)(\.mvn|src/jmh)/`),
	Audit: AuditRules{
		Linters:         []string{"pmd:(cpd-)?check"},
		SuggestedLinter: "mvn checkstyle:check",
		TestRunners:     []string{`mvnw? .*\b(verify|package|install)`},
	},
}

var maven = buildTool{
	program:        "mvn",
	wrapper:        "mvnw",
	wrapperFiles:   []string{".mvn/wrapper/maven-wrapper.properties"},
	testArguments:  "--batch-mode --fail-at-end test",
	buildArguments: "--batch-mode compile",
}

func detectMaven(dir Directory) (Recipe, error) {
	if !usesMaven(dir) {
		return Recipe{}, nil
	}
	return maven.recipe(dir), nil
}

// usesMaven reports whether a directory is built with Maven. Where there is a Gradle build too, both test the same
// code, so only one is used: Maven, unless only Gradle is available.
func usesMaven(dir Directory) bool {
	hasGradle := dir.Has(gradleMarkers...) && gradle.isAvailable(dir)
	return dir.Has("pom.xml") && (maven.isAvailable(dir) || !hasGradle)
}

func narrowMavenTest(command string, tests Selection) string {
	return maven.narrow(command, tests, func(classes []string) string {
		return "-Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false -Dtest=" + strings.Join(classes, ",")
	})
}
