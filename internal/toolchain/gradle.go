package toolchain

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"pawl/internal/disk"
	"pawl/internal/outline"
)

// gradleHome is Gradle's directory below a home directory.
const gradleHome = ".gradle"

var gradleMarkers = []string{"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}

var gradleToolchain = Toolchain{
	Name: "gradle",
	Project: ProjectRules{
		Markers:      gradleMarkers,
		Detect:       detectGradle,
		Within:       withinGradle,
		HasTests:     hasJVMTests,
		SetupForGate: gradle.setupForGate,
	},
	Dependencies: DependencyRules{
		Manifests: []string{
			`.*\.gradle(\.kts)?`, `.*\.versions\.toml`, `(gradle|gradle-wrapper|versions)\.properties`,
			`.*gradle\.lockfile`,
			`(Dependencies|Deps|Libs|Versions)\.kt`, // These are the usual names in buildSrc.
		},
		ScratchDirs: []string{"build", ".gradle", ".kotlin"},
	},
	Programs: ProgramRules{Tools: []string{"gradle"}},
	Installation: InstallationRules{
		Dirs:           gradleJDKs,
		PrivateDirs:    func(u User) []string { return []string{gradleUserHome(u)} },
		InstallMarkers: []string{"lib/gradle-launcher*"},
	},
	Sandbox: SandboxRules{
		Downloads: []string{"gradle"},
		HomeLinks: map[string]string{
			gradleFiles: "gradle/files", gradleDistributions: "gradle/wrapper", gradleHome + "/jdks": "gradle/jdks",
		},
		// This discards daemons, build caches and init scripts, and the compiled scripts and logs that hold credentials.
		FreshDirs:  []string{gradleHome},
		HomeFiles:  gradleHomeFiles,
		Prepare:    prepareGradleHome,
		Env:        func(l Layout) Env { return Env{"GRADLE_USER_HOME": filepath.Join(l.Home, gradleHome)} },
		OfflineEnv: Env{"GRADLE_OFFLINE": "true"}, // jvmhome/init.gradle reads it.
	},
	Registry: RegistryRules{
		SetupHosts: []string{
			"plugins.gradle.org", "plugins-artifacts.gradle.org", "services.gradle.org", "downloads.gradle.org",
		},
		Parse: parseGradleSettings,
	},
	Tests: TestRules{
		Narrow:   narrowGradleTest,
		Scripts:  []string{"**/gradlew"},
		Settings: []string{"**/gradle/wrapper/*", "**/{buildSrc,build-logic}/*"},
		Mixed: []MixedFile{
			gradleScript("*.gradle"), gradleScript("*.gradle.kts"), gradleScript("gradle.properties"),
		},
		FailureLines: []string{`^\* What went wrong:`},
		PassLines:    []string{` > .* (PASSED|SKIPPED)$`},
	},
	Source: jvmSource(".kt", outline.Newlines, `(^|/)(buildSrc|build-logic|src/jmh)/`),
	Audit: AuditRules{
		Linters:         []string{`gradlew? .*\b(check|build)`, "detekt", "ktlint"},
		SuggestedLinter: "gradle check",
		TestRunners:     []string{`gradlew? .*\b(check|build)`},
	},
}

var gradle = buildTool{
	program:        "gradle",
	wrapper:        "gradlew",
	wrapperFiles:   []string{"gradle/wrapper/gradle-wrapper.jar", "gradle/wrapper/gradle-wrapper.properties"},
	testArguments:  "--continue test",
	buildArguments: "classes",
}

func detectGradle(dir Directory) (Recipe, error) {
	if !dir.Has(gradleMarkers...) || usesMaven(dir) {
		return Recipe{}, nil
	}
	return gradle.recipe(dir), nil
}

// gradleHomeFiles returns Pawl's own settings. Properties in the home directory override those of a project.
func gradleHomeFiles(u User, l Layout, network bool) map[string]string {
	settings := map[string]string{
		"org.gradle.daemon":                   "false",
		"org.gradle.caching":                  "false",
		"org.gradle.configuration-cache":      "false",
		"org.gradle.unsafe.isolated-projects": "false",
		"org.gradle.vfs.watch":                "false",
		"org.gradle.console":                  "plain",
		"org.gradle.welcome":                  "never",
		"kotlin.compiler.execution.strategy":  "in-process",
	}
	if network && needsTrustStore(u) {
		settings["systemProp."+trustStoreProperty] = filepath.Join(l.Home, trustStoreFile)
	}
	return map[string]string{
		gradleProperties:                   formatProperties(settings),
		gradleHome + "/init.d/pawl.gradle": jvmHomeFile("init.gradle"),
	}
}

// These paths are below a sandbox's home directory.
const (
	// gradleFiles links to the downloaded files, which are named by their checksums.
	gradleFiles = gradleHome + "/files"
	// gradleDistributions links to the versions of Gradle that wrappers have downloaded.
	gradleDistributions = gradleHome + "/wrapper/dists"
	// gradleIndex holds what Gradle knows about the downloaded files.
	gradleIndex = ".cache/gradle"
)

// prepareGradleHome arranges Gradle's dependency cache. Gradle locks and writes its index even when it is offline, so
// only the files are shared. The index is in ~/.cache, which outlasts setup and is copied for setup on a change.
func prepareGradleHome(home *os.Root, l Layout, network bool) error {
	err := errors.Join(
		disk.MakeDir(home, gradleIndex),
		replaceWithLink(home, gradleIndex+"/files-2.1", "../../"+gradleFiles),
		replaceWithLink(home, gradleHome+"/caches/modules-2", "../../"+gradleIndex),
	)
	if err != nil || network {
		return err
	}
	return linkGradleDistributions(home, filepath.Join(l.Packages, "gradle/wrapper"))
}

// linkGradleDistributions links to each distribution separately, because the wrapper writes a lock file beside it.
func linkGradleDistributions(home *os.Root, downloads string) error {
	entries, err := fs.Glob(os.DirFS(downloads), "*/*/*")
	if err != nil {
		return err
	}
	errs := []error{home.Remove(gradleDistributions)}
	for _, entry := range entries {
		if !strings.HasSuffix(entry, ".lck") && !strings.HasSuffix(entry, ".part") {
			link := path.Join(gradleDistributions, entry)
			errs = append(errs, replaceWithLink(home, link, filepath.Join(downloads, entry)))
		}
	}
	return errors.Join(errs...)
}

func narrowGradleTest(command string, tests Selection) string {
	return gradle.narrow(command, tests, func(classes []string) string {
		return "--tests " + strings.Join(classes, " --tests ")
	})
}
