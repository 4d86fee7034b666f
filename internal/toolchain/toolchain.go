package toolchain

import "pawl/internal/run"

// Toolchain is everything that Pawl knows about one language and its tools.
//
// Only Name is required. Lists of names and patterns apply to every repository, whichever toolchains are detected in
// it, because a repository can declare its own setup and gates and can mix languages.
//
// A "regexp" below is a part of a regular expression, which [Regexp] combines with those of the other toolchains.
// A "glob" is a pattern of package glob, which matches a path from the repository's root or a directory above it.
type Toolchain struct {
	// Name identifies the toolchain. Where several are detected, the gate of each is called NAME-test.
	Name string

	Project      ProjectRules
	Dependencies DependencyRules
	Programs     ProgramRules
	Installation InstallationRules
	Sandbox      SandboxRules
	Registry     RegistryRules
	Tests        TestRules
	Source       SourceRules
	Audit        AuditRules
}

// ProjectRules say how to recognize a project and how to set it up and test it.
type ProjectRules struct {
	// Markers are the files that declare a directory to be a project of this toolchain.
	Markers []string
	// Detect returns the commands for the project in a directory, or an empty recipe if there is no project.
	// It is nil for a toolchain that is only partly supported. Setup has the network, so text from the repository
	// must be quoted before it becomes part of a command.
	Detect func(Directory) (Recipe, error)
	// Fallback means that Detect is consulted only if no earlier toolchain has found a test command.
	Fallback bool
	// AdjustSetup completes a setup command that the user wrote. It also reports whether the command builds from
	// the project's source. It returns a command of any other toolchain unchanged.
	AdjustSetup func(command string) (adjusted string, builds bool)
}

// Directory is a place in which a toolchain looks for a project.
type Directory struct {
	// Files have paths that are relative to the directory.
	Files
	// HasMarker is true if the directory has one of the Markers of any toolchain.
	HasMarker bool
	// Installed reports whether a program is on this machine.
	Installed func(program string) bool
}

// Recipe is one toolchain's part of a [Commands]. Any field may be empty.
type Recipe struct {
	// Setup installs the dependencies exactly as they are locked.
	Setup string
	// Refresh installs the dependencies after a manifest has changed, and may update a lockfile. It defaults to Setup.
	Refresh string
	// Test runs the tests without a network.
	Test string
	// Builds is true if Setup builds from the project's source, so that any change makes its output stale.
	Builds bool
}

// DependencyRules say which files in a checkout declare dependencies, and which hold them.
type DependencyRules struct {
	// Manifests are regexps for the base names of manifests and lockfiles. Setup runs again when one changes.
	Manifests []string
	// ManifestDirs are the names of directories in which every file is a manifest.
	ManifestDirs []string
	// Outputs are regexps for the base names of what setup installs in the checkout. Anything else that setup
	// leaves is assumed to be built from the source.
	Outputs []string
	// VendorDirs are the names of directories that hold third-party code.
	VendorDirs []string
	// BuildDirs are the directories of a project that are build caches. They are kept between runs.
	BuildDirs []string
	// ReadOnlyDirs are [path.Match] patterns for the names of downloaded directories that are read-only on purpose.
	ReadOnlyDirs []string
}

// ProgramRules describe the toolchain's programs, so that Pawl can tell what a shell command runs.
type ProgramRules struct {
	// Tools are the programs that the machine must provide. A sandbox can read the whole installation of each.
	Tools []string
	// FromSetup are the Tools that setup may also provide, so that a machine without them is in order.
	FromSetup []string
	// Interpreters are regexps for the programs that run a file which is given as an argument.
	Interpreters []string
	// MultiFile are the Interpreters that run every file among their arguments, and not only the first.
	MultiFile []string
	// Launchers are regexps for the words that may precede the real program of a command.
	Launchers []string
	// DefaultScripts maps a program to the files that it runs without being given their names.
	DefaultScripts map[string][]string
}

// InstallationRules say where the toolchain is installed on the user's machine.
type InstallationRules struct {
	// Variables choose a version or configure builds. A sandbox gets the user's values, so none may be a secret.
	Variables []string
	// StoredVariables returns the variables that the toolchain keeps in a file. The real environment overrides them.
	StoredVariables func(User) Env
	// Managers maps the variable of a version manager to its default directory below the user's home. A manager
	// finds that directory through HOME, which a sandbox replaces, so the sandbox gets the variable.
	Managers map[string]string
	// Dirs returns further directories that a sandbox must be able to read. Those that do not exist are ignored.
	Dirs func(User) []string
	// PrivateDirs returns the directories that hold credentials, which a sandbox must never read as a whole.
	PrivateDirs func(User) []string
	// InstallMarkers are [path/filepath.Glob] patterns that identify an installation, relative to the parent of "bin".
	InstallMarkers []string
	// PackageDirs are the names of directories whose programs need the other packages in the same directory.
	PackageDirs []string
}

// SandboxRules say which directories and variables the toolchain needs inside a sandbox.
type SandboxRules struct {
	// TreePrograms are the directories of the checkout that come first on PATH.
	TreePrograms []string
	// HomePrograms are the directories below the home directory in which setup can install programs.
	// They come last on PATH.
	HomePrograms []string
	// Downloads are the directories of [Layout.Packages] that builds read. The rest is for setup alone.
	Downloads []string
	// HomeLinks maps a path below the home directory to the directory of [Layout.Packages] to which it is linked.
	HomeLinks map[string]string

	// Env returns the variables of every command. Set few, because tests read their environment.
	Env func(Layout) Env
	// SetupEnv returns the further variables of setup.
	SetupEnv func(Layout) Env
	// ReadOnlyEnv returns the further variables of a command that cannot write to the checkout.
	ReadOnlyEnv func(Layout) Env
	// OfflineEnv tells the tools that there is no network, so that they fail at once and do not retry.
	OfflineEnv Env

	// ProxyURLVariables are set to the URL of Pawl's proxy, where that is the only way out of the sandbox.
	ProxyURLVariables []string
	// ProxyEnv makes the tools obey the ProxyURLVariables.
	ProxyEnv Env
	// SetupProxyEnv returns the variables that direct setup to the proxy, for tools that do not accept a URL.
	SetupProxyEnv func(host, port string) Env
}

// RegistryRules say where packages come from, and where the user keeps the settings and credentials for that.
type RegistryRules struct {
	// Defaults are the public registries that the tools use unless a setting replaces them.
	Defaults []DefaultRegistry
	// SetupHosts are further hosts that every setup may reach. They never get a credential.
	SetupHosts []string
	// ConditionalHosts returns the hosts that only some setups may reach, given the user's registries.
	ConditionalHosts func(setup run.Setup, registries []run.Host) []run.Host

	// Variables are regexps for the start of the names of variables that configure registries. Case is ignored.
	Variables []string
	// Files are the user's settings files.
	Files []SettingsFile
	// RequiredSettings returns the settings files that the tools find outside the sandbox's home directory, in the system
	// or above the checkout, and without which they refuse to start.
	RequiredSettings func(User) []string
	// PublicSettings are regexps for parts of the names of settings that say where packages are. Untrusted code
	// sees those settings. Case is ignored.
	PublicSettings []string
	// Publishing are regexps for the start of the credentials that only upload packages, which setup never gets.
	// Each matches a variable, or a section heading followed by a key. Case is ignored.
	Publishing []string
	// HostLogins are regexps for the start of a setting that is bound to one host. Each has one group, for the host.
	HostLogins []string
	// ProxyVariables may hold the user's own HTTPS proxy.
	ProxyVariables []string

	// PrivateModules is set if the toolchain fetches some dependencies straight from version control.
	PrivateModules *PrivateModules
}

// DefaultRegistry is a public registry.
type DefaultRegistry struct {
	// Hosts serve the registry. The first is the host that a setting would name.
	Hosts []string
	// ReplacedBy is a regexp for the start of a setting that replaces the registry. Case is ignored.
	ReplacedBy string
}

// SettingsFile is a file in which the user configures registries.
type SettingsFile struct {
	// Name is the path at which a sandbox gets the file, below its home directory.
	Name string
	// Places returns the paths at which the user may keep the file. The first that exists is used.
	// The default is Name, below the user's home directory.
	Places func(User) []string
	// Offline is true if builds need the public settings of the file even when they have no network.
	Offline bool
}

// PrivateModules describes dependencies that are fetched with the user's git credentials.
type PrivateModules struct {
	// Configured reports whether the user's environment makes any module private.
	Configured func(Env) bool
	// List returns the modules that a commit depends on, whether private or not.
	List func(Files) ([]string, error)
	// Hosts returns the hosts of the private modules among those given.
	Hosts func(env Env, modules ...string) []run.Host
}

// TestRules say which files decide the result of the tests, and how to read the tests' output.
type TestRules struct {
	// Cases are globs for tests and their data.
	Cases []string
	// Scripts are globs for the files that define the commands which start the tests.
	Scripts []string
	// Settings are globs for the files that a test runner reads, whichever command starts it.
	Settings []string
	// Mixed are the files that hold tests or test settings among other things.
	Mixed []MixedFile

	// FailureLines are regexps for a line of output that shows where a test or a build failed.
	FailureLines []string
	// PassLines are regexps for a line of output that is no failure, even if a test's name looks like one.
	PassLines []string
	// NotStarted are regexps for the start of a line which reports a missing program, where the exit code does not.
	NotStarted []string

	// DisableCache is a shell command after which the tests really run, and do not report an earlier result.
	DisableCache string
	// Narrow returns the part of a gate's command that tests one source file, or "" if it cannot tell. paths are all
	// the files of the commit. The file's path needs no quoting in a shell.
	Narrow func(command, file string, paths []string) string
}

// MixedFile is a kind of file that holds tests or test settings among other things, such as a manifest.
type MixedFile struct {
	// Name is a [path.Match] pattern for the file's base name.
	Name string
	// Splice restores the base's tests in the changed file.
	Splice Splicer
	// ReadImplicitly is true if a test runner reads the file although nothing refers to it, so that a new file counts too.
	ReadImplicitly bool
	// OtherPath returns the other path at which the same source may be kept. If it is set, deleting the file counts
	// as deleting its tests. If it is nil, the file is a manifest and may be deleted along with its project.
	OtherPath func(file string) string
}

// SourceRules describe the language well enough to seed faults in it.
type SourceRules struct {
	// Extensions are those of source files, each with its dot.
	Extensions []string
	// NonCode is a regular expression for comments, strings and whatever else must not be mutated.
	// If it is empty, the only fault that is seeded in a file is to empty it.
	NonCode string
	// Swaps maps a word or an operator to its replacement, in addition to the arithmetic and comparison operators.
	Swaps map[string]string
	// Keywords are the words after which an operator is unary.
	Keywords []string
	// Generated are regexps for the paths of generated files, in which no fault is ever seeded.
	Generated []string
	// Auxiliary are regexps for the paths of source files that are not part of the product, such as build scripts.
	Auxiliary []string
	// IsCompiled reports whether a build on this machine includes a file. The default is true.
	IsCompiled func(file, source string) bool
	// Format formats a mutated file, so that a gate which checks formatting does not notice the fault by that alone.
	Format func(source []byte) ([]byte, error)
	// CompileCheck is a command that fails if the code in the current directory does not compile.
	// It is needed for a language in which swapping an operator can break the types.
	CompileCheck string
}

// AuditRules say what `pawl audit` looks for.
type AuditRules struct {
	// Linters are regexps for the commands that lint or check types.
	Linters []string
	// SuggestedLinter is the command that the audit recommends.
	SuggestedLinter string
	// TestRunners are regexps for the words which show that a CI definition runs tests.
	TestRunners []string
	// ScriptOf returns the text of the script that a command runs from a manifest, or "".
	ScriptOf func(command string, files Files) string
	// ScriptFiles are regexps for the base names of files that hold shell commands, and so may start an agent.
	ScriptFiles []string
	// ScriptExtensions are the extensions, without the dot, of the files that are scripts when they are in a
	// directory such as scripts/.
	ScriptExtensions []string
	// PackageRunners are regexps for the commands that download a package and run it.
	PackageRunners []string
}
