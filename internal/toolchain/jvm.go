package toolchain

import (
	"embed"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/outline"
)

// jvmHome holds the scripts that a sandbox gets in its home directory.
//
//go:embed jvmhome
var jvmHome embed.FS

// jvmDir is the directory below a sandbox's home that holds the scripts and the trust store.
const jvmDir = ".jvm"

// jvmToolchain holds what Maven, Gradle and the other tools of the Java platform share.
var jvmToolchain = Toolchain{
	Name:     "jvm",
	Programs: ProgramRules{Tools: []string{"java"}},
	Installation: InstallationRules{
		Variables:      []string{"JAVA_HOME"},
		Dirs:           func(u User) []string { return []string{u.Env["JAVA_HOME"]} },
		InstallMarkers: []string{"lib/modules", "lib/rt.jar", "jre/lib/rt.jar"},
	},
	Sandbox: SandboxRules{
		FreshDirs: []string{jvmDir},
		HomeFiles: jvmHomeFiles,
		// Java ignores HTTPS_PROXY. The scripts in jvmhome read this variable, which is never the user's own proxy.
		ProxyURLVariables: []string{"JVM_PROXY_URL"},
		// Setup may also start wrappers and other tools, which do not read those scripts.
		SetupProxyEnv: func(host, port string) Env {
			const options = "-Daether.connector.http.useSystemProperties=true " +
				"-Dhttp.proxyHost=%[1]s -Dhttp.proxyPort=%[2]s -Dhttps.proxyHost=%[1]s -Dhttps.proxyPort=%[2]s"
			return Env{"JAVA_TOOL_OPTIONS": fmt.Sprintf(options, host, port)}
		},
	},
	Registry: RegistryRules{SetupHosts: mavenCentral},
	Tests: TestRules{
		Selectors: []string{`\s-Dtest=["']?[\w.]+#`, `\s--tests[ =]["']?[\w.*]+\.`},
		Cases:     []string{"**/*{Test,Tests}.{java,kt}", "**/src/{it,testFixtures,*Test}/*"},
		Settings: []string{
			"**/junit-platform.properties", "**/testng*.xml", "**/META-INF/services/org.{junit,testng}.*",
		},
		FailureLines: []string{`^Caused by: `, `^e: `},
	},
	Source: SourceRules{Extensions: []string{".scala", ".clj"}},
	Audit:  AuditRules{Linters: []string{"checkstyle", "spotbugs", "spotless", "errorprone"}},
}

// mavenCentral lists the hosts of the public registry.
var mavenCentral = []string{"repo.maven.apache.org", "repo1.maven.org"}

// jvmSource returns the rules for Java or Kotlin.
func jvmSource(extension string, layout outline.Layout, auxiliary ...string) SourceRules {
	return SourceRules{
		Extensions: []string{extension},
		Language: &outline.Lexer{
			Layout:   layout,
			Comments: outline.SlashComment,
			Strings:  outline.TripleQuoted + "|" + outline.DoubleQuoted + "|" + outline.SingleQuoted,
			// In order: imports, annotations, and Kotlin's way to log.
			Inert: `^[ \t]*import .*|\B@[\w.]+\(?|^[ \t]*log(?:ger)?\.\w+ \{`,
			Typed: true,
		},
		Auxiliary:    auxiliary,
		CompileCheck: jvmScript("compile.sh"),
	}
}

// jvmScript returns the command that runs one of the scripts in a sandbox.
func jvmScript(name string) string { return `sh "$HOME/` + path.Join(jvmDir, name) + `"` }

// jvmHomeFile returns the content of an embedded file.
func jvmHomeFile(name string) string {
	content, err := jvmHome.ReadFile(path.Join("jvmhome", name))
	if err != nil {
		panic(err) // The name is a constant.
	}
	return string(content)
}

func jvmHomeFiles(u User, _ Layout, network bool) map[string]string {
	files := map[string]string{}
	for _, name := range []string{"fetch.sh", "fetch.gradle", "compile.sh"} {
		files[path.Join(jvmDir, name)] = jvmHomeFile(name)
	}
	if network && needsTrustStore(u) {
		files[trustStoreFile] = buildTrustStore(u)
	}
	return files
}

// buildTool is Maven or Gradle, as a project starts it.
type buildTool struct {
	// program is the installed program, and wrapper is the project's script that downloads a version of it.
	program, wrapper string
	// wrapperFiles are the further files without which the wrapper cannot work.
	wrapperFiles []string
	// testArguments run the tests of every module, even after those of one have failed.
	testArguments string
	// buildArguments compile every module.
	buildArguments string
}

func (b buildTool) hasWrapper(dir Directory) bool {
	return dir.Has(b.wrapper) && !slices.ContainsFunc(b.wrapperFiles, func(file string) bool { return !dir.Has(file) })
}

func (b buildTool) isAvailable(dir Directory) bool {
	return b.hasWrapper(dir) || dir.Installed(b.program)
}

// recipe prefers a project's wrapper. If the program is installed too, the commands fall back to it, because only
// setup can find out whether the wrapper's distribution can be downloaded.
func (b buildTool) recipe(dir Directory) Recipe {
	program := b.program
	if b.hasWrapper(dir) {
		program = "./" + b.wrapper
	}
	command := func(arguments string) string {
		if program == b.program || !dir.Installed(b.program) {
			return program + " " + arguments
		}
		const either = "if %[1]s --version >/dev/null 2>&1; then %[1]s %[3]s; else %[2]s %[3]s; fi"
		return fmt.Sprintf(either, program, b.program, arguments)
	}
	return Recipe{
		Setup: jvmScript("fetch.sh") + " " + program,
		Test:  command(b.testArguments),
		Build: command(b.buildArguments),
	}
}

var (
	// plainArguments matches arguments that the shell passes on as they are.
	plainArguments = compileOnce(`^[\w .,:=/+-]+$`)
	// coveredArgument matches the arguments for which the usual setup has downloaded everything.
	coveredArgument = compileOnce(`^(-[BqVe]|-ntp|-fae|--(batch-mode|quiet|no-transfer-progress|fail-at-end|continue` +
		`|no-daemon|stacktrace|info|offline)|-o|test|compile|classes)$`)
	// publishingArgument matches the goals and tasks that may upload something, which setup would be able to do.
	publishingArgument = compileOnce(`(?i)^[^-]*(deploy|publish|release|upload|push|install|jib|sonar)`)
)

// setupForGate returns the setup that downloads the plugins of a gate's further goals or tasks, such as `mvn verify`.
func (b buildTool) setupForGate(command string) string {
	program, rest, _ := strings.Cut(command, " ")
	if program != b.program && program != "./"+b.wrapper || !plainArguments().MatchString(rest) {
		return ""
	}
	arguments := slices.DeleteFunc(strings.Fields(rest), coveredArgument().MatchString)
	if len(arguments) == 0 || slices.ContainsFunc(arguments, publishingArgument().MatchString) {
		return ""
	}
	return jvmScript("fetch.sh") + " " + program + " " + strings.Join(arguments, " ")
}

// jvmTestFile matches the source files that are likely to be tests.
var jvmTestFile = compileOnce(`((^|/)\w*[tT]ests?/.*|(Tests?|Spec))\.(java|kt|groovy|scala)$`)

func hasJVMTests(dir Directory) bool {
	return slices.ContainsFunc(dir.Paths, jvmTestFile().MatchString)
}

// onlyJDKs removes the directories that are not a Java installation, so that a setting exposes nothing else.
func onlyJDKs(dirs []string) []string {
	return slices.DeleteFunc(dirs, func(dir string) bool {
		_, noProgram := os.Stat(filepath.Join(dir, "bin", "java"))
		_, noRelease := os.Stat(filepath.Join(dir, "release"))
		return noProgram != nil || noRelease != nil
	})
}

var (
	// jvmSecretName matches the names of properties and variables whose values are redacted.
	jvmSecretName = compileOnce(`(?i)(pass(w\w*|phrase)?|pwd|token|secret|[._]pat` +
		`|(api|access|secret|private|signing|memory|license|publish|gpr)[._-]?key)$`)
	// jvmLoginName matches the names of all the properties and variables that may be part of a login.
	jvmLoginName = compileOnce(`(?i)pass|pwd|token|secret|key|auth|credential|user|login|[._]pat$`)
	// jvmPlainValue matches a flag, a short word or a number, which has no room for a credential.
	jvmPlainValue = compileOnce(`^([a-z-]{0,12}|[\d.]{1,6}|UTF-8)$`)
)

// isPlainProperty reports whether untrusted code may see a property of the user's.
func isPlainProperty(name, value string) bool {
	return !jvmLoginName().MatchString(name) && jvmPlainValue().MatchString(value)
}

// narrow adds the arguments that select some classes to the detected command.
func (b buildTool) narrow(command string, tests Selection, selecting func(classes []string) string) string {
	if !strings.Contains(command, " "+b.testArguments) || len(tests.Files) == 0 {
		return ""
	}
	var classes []string
	for _, file := range tests.Files {
		classes = append(classes, stem(file))
	}
	return strings.ReplaceAll(command, b.testArguments, b.testArguments+" "+selecting(sortedSet(classes)))
}
