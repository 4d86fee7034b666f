package toolchain

import (
	"pawl/internal/outline"
)

// Toolchain is everything that Pawl knows about one language and its tools.
//
// Only Name is required. Lists of names and patterns apply to every repository, whichever toolchains are detected in
// it, because a repository can declare its own setup and gates and can mix languages.
//
// A "regexp" below is a part of a regular expression, which [Regexp] combines with those of the other toolchains.
// A "glob" is a pattern of package glob, which matches a path from the repository's root or a directory above it.
type Toolchain struct {
	// Name identifies the toolchain. Where several are detected in one directory, the gate of each is called NAME-test.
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
	// Within is consulted before Detect, for each directory above that has one of the Markers, nearest first. It
	// reports whether that parent decides the directory's commands, as a workspace does for its members. The recipe is
	// empty if the parent's own commands cover the directory. If Within is nil, they cover every directory below.
	Within func(parent, dir Directory) (recipe Recipe, isMember bool, err error)
	// HasTests reports whether a recipe's Test has any test to run. The default is true.
	HasTests func(Directory) bool
	// Fallback means that Detect is consulted only if no earlier toolchain has found a test command, in the same
	// directory or above it.
	Fallback bool
	// BuildsExtensions is true if the Markers are also found in projects of other languages, for a native extension.
	BuildsExtensions bool
	// SetupForGate returns what setup must also do for a gate that the user has declared in the project's directory,
	// or "" if the recipe's Setup is enough.
	SetupForGate func(command string) string
	// AdjustSetup completes a setup command that the user wrote. It also reports whether the command builds from
	// the project's source. It returns a command of any other toolchain unchanged.
	AdjustSetup func(command string) (adjusted string, builds bool)
}

// Directory is a place in which a toolchain looks for a project.
type Directory struct {
	// Files have paths that are relative to the directory.
	Files
	// Path leads from the repository's root to the directory. It is empty for the root.
	Path string
	// Subprojects are the directories below that have the Markers of a language, in sorted order.
	Subprojects []string
	// HasMarker is true if the directory has one of the Markers of any toolchain.
	HasMarker bool
	// Installed reports whether a program is on this machine.
	Installed func(program string) bool
}

// Recipe is one project's part of a [Commands]. Its commands run in the project's directory. Any field may be empty.
type Recipe struct {
	// Setup installs the dependencies exactly as they are locked.
	Setup string
	// Refresh installs the dependencies after a manifest has changed, and may update a lockfile. It defaults to Setup.
	Refresh string
	// Test runs the tests without a network.
	Test string
	// Results is a glob, from the project's directory, for the JUnit XML files that Test writes.
	Results string
	// Build checks that the project builds. It replaces Test in a project without tests, if another project has some.
	Build string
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
	// OutputDirs are the names of directories in which all that setup leaves is a dependency.
	OutputDirs []string
	// VendorDirs are the names of directories that hold third-party code.
	VendorDirs []string
	// BuildDirs are the directories of a project that are build caches. They are kept between runs.
	BuildDirs []string
	// ScratchDirs are the directories of a project that hold build output which must not outlive a commit.
	// Like BuildDirs, they are never part of a change.
	ScratchDirs []string
	// BuildMarkers are the names of files that only a build writes, at the top of a build directory of any name.
	BuildMarkers []string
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
	// Launchers are the programs that may precede the real program of a command.
	Launchers []Launcher
	// DefaultScripts maps a program to globs for the files that it runs without being given their names.
	DefaultScripts map[string][]string
	// Setups are what a detected setup must also do if a gate runs certain programs.
	Setups []ProgramSetup
}

// ProgramSetup prepares a program that would otherwise download something on its first use.
type ProgramSetup struct {
	Program string
	// File configures the program. A repository that does not have the file at its root needs no Setup.
	File  string
	Setup string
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

	// Selectors are regexps for what comes just before the name of a test in a command that selects it.
	Selectors []string
	// FailureLines are regexps for a line of output that shows where a test or a build failed.
	FailureLines []string
	// PassLines are regexps for a line of output that is no failure, even if a test's name looks like one.
	PassLines []string
	// NotStarted are regexps for the start of a line which reports a missing program, where the exit code does not.
	NotStarted []string

	// DisableCache is a shell command after which the tests really run, and do not report an earlier result.
	DisableCache string
	// ExpireCache is a shell command that discards the stored results of tests, and lets later results be stored.
	ExpireCache string
	// BuildTests is for a runner whose cache outlives the checkout, so that its usual time may not include a build.
	// It returns the command that builds the tests of a gate's command without running them, or "".
	BuildTests func(command string) string
	// Incremental are regexps for the gates that, on top of an earlier build, rebuild exactly what an edit affects.
	Incremental []string
	// Narrow returns the part of a gate's command that runs some tests, or "" if it does not know the command.
	Narrow func(command string, tests Selection) string
}

// MixedFile is a kind of file that holds tests or test settings among other things, such as a manifest.
type MixedFile struct {
	// Name is a [path.Match] pattern for the file's base name.
	Name string
	// Splice restores the base's tests in the changed file.
	Splice Splicer
	// SpliceTest, if set, replaces Splice for a file that is among the tests, and would be restored as a whole.
	SpliceTest Splicer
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
	// Language finds the places for faults. If it is nil, the only fault that is seeded in a file is to empty it.
	Language outline.Language
	// IsScript is true if a file does its work by running other programs, and so may have no operator. The audit empties
	// such a file.
	IsScript bool
	// Generated are regexps for the paths of generated files, in which no fault is ever seeded.
	Generated []string
	// Auxiliary are regexps for the paths of source files that are not part of the product, such as build scripts.
	Auxiliary []string
	// IsListedInBuild is true if build files name the source files one by one, and an empty file compiles.
	IsListedInBuild bool
	// IsTestModule, if set, reports whether the code compiles a file only for tests. read returns "" for a missing file.
	IsTestModule func(file string, read func(file string) string) bool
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
