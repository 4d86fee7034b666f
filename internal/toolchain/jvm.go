package toolchain

import "fmt"

// jvmToolchain is the partial support for Maven and Gradle. Pawl does not read the user's settings for them.
var jvmToolchain = Toolchain{
	Name:         "jvm",
	Dependencies: DependencyRules{Manifests: []string{`pom\.xml`, `.*\.gradle(\.kts)?`}},
	Programs:     ProgramRules{Tools: []string{"java", "mvn"}},
	Installation: InstallationRules{
		Variables:      []string{"JAVA_HOME"},
		Dirs:           func(u User) []string { return []string{u.Env["JAVA_HOME"]} },
		InstallMarkers: []string{"lib/modules", "boot/plexus*"},
	},
	Sandbox: SandboxRules{
		// Maven and Gradle ignore HTTPS_PROXY.
		SetupProxyEnv: func(host, port string) Env {
			const options = "-Daether.connector.http.useSystemProperties=true " +
				"-Dhttp.proxyHost=%[1]s -Dhttp.proxyPort=%[2]s -Dhttps.proxyHost=%[1]s -Dhttps.proxyPort=%[2]s"
			return Env{"JAVA_TOOL_OPTIONS": fmt.Sprintf(options, host, port)}
		},
	},
	Registry: RegistryRules{
		SetupHosts: []string{
			"repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org",
		},
	},
	Tests:  TestRules{Cases: []string{"**/*{Test,Tests}.{java,kt}"}},
	Source: SourceRules{Extensions: []string{".java", ".kt", ".scala", ".clj"}},
	Audit:  AuditRules{Linters: []string{"checkstyle"}},
}

var mavenToolchain = Toolchain{Name: "maven"}

var gradleToolchain = Toolchain{Name: "gradle"}
