package toolchain

import (
	"slices"
	"strings"

	"pawl/internal/outline"
	"pawl/internal/text"
)

// This file holds what CMake and Meson share.

var cExtensions = []string{".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp"}

// cToolchain describes the source of C and C++, whichever tool builds it.
var cToolchain = Toolchain{
	Name: "c",
	Tests: TestRules{
		Cases:        []string{"**/*{Test,Tests,_tests,_unittest,-test}.{c,cc,cpp,cxx}"},
		Mixed:        cSourceFiles(),
		FailureLines: []string{`undefined reference to`},
	},
	Source: SourceRules{
		Extensions:      cExtensions,
		IsListedInBuild: true,
		Language: &outline.Lexer{
			Comments: outline.SlashComment,
			Strings:  `R"\((?s:.*?)\)"|` + outline.DoubleQuoted + "|" + outline.SingleQuoted,
			// In order: directives, declarations of types, and the usual ways to log.
			Inert: `^[ \t]*(?:#(?:\\\n|.)*|(?:typedef|using|template)\b[^{\n]*|static_assert\(` +
				`|(?:\w*LOG\w*|log_(?:trace|debug|info|warn|error)\w*|syslog|perror)\(|fprintf\(stderr\b)`,
			Typed:    true,
			Pointers: true,
		},
	},
}

// cSourceFiles returns the rules for the product's source files, which the tests run in their own process.
func cSourceFiles() []MixedFile {
	var files []MixedFile
	for _, extension := range cExtensions {
		files = append(files, MixedFile{Name: "*" + extension, Splice: failNewExits})
	}
	return files
}

var (
	// cleanExit matches a call that ends the process with success. The group is the text before the exit code.
	cleanExit = compileOnce(`(\b(?:_?exit|_Exit|quick_exit)\s*\(\s*)(?:0|EXIT_SUCCESS)\s*\)`)
	cMain     = compileOnce(`\bint\s+main\s*\(`)
)

// failNewExits turns exit(0) into exit(1) in a file of a library, if the change adds such a call.
//
// CTest and Meson judge a test by its exit code, so a library that exits with 0 passes every test that calls it.
// Tests that reach no such call are not affected. A file with a main function is a program, and may exit as it likes.
func failNewExits(base, changed []byte) ([]byte, error) {
	count := func(source []byte) int { return len(cleanExit().FindAllIndex(source, -1)) }
	if count(changed) <= count(base) || cMain().Match(base) {
		return changed, nil
	}
	return cleanExit().ReplaceAll(changed, []byte("${1}1)")), nil
}

// ownBuildDir is the build directory of a project that has files in build/.
const ownBuildDir = "build-pawl"

// nativeBuildDirs are the usual build directories. CMake and Meson remember options and tests from one configuration
// to the next, so none of them is kept for another commit.
var nativeBuildDirs = []string{"build", ownBuildDir, "_build", "builddir"}

// nativeBuildDir returns the directory in which a project's gate builds.
func nativeBuildDir(files Files) string {
	if files.Has("build", "BUILD") || files.hasDir("build") { // Some file systems ignore case.
		return ownBuildDir
	}
	return "build"
}

// withSavedDownloads returns a setup that runs a command which downloads into a subdirectory of the project.
//
// Setup on a change reaches only the package registries, and these downloads come from anywhere. It does get the
// ~/.cache of the base, so the downloads are saved there, in an archive that keeps the times by which the tools
// recognize a finished download.
func withSavedDownloads(dir Directory, downloads, command string) string {
	archive := "~/.cache/downloads-" + text.Digest(dir.Path, downloads)[:8] + ".tar"
	return "mkdir -p ~/.cache " + downloads + " && (test ! -f " + archive + " || tar -xf " + archive + ") && " +
		command + " && tar -cf " + archive + " " + downloads
}

var (
	// testOption matches the name of an option that builds the ordinary tests. The group is the prefix, which may have
	// several words only before a verb, because those words may otherwise describe a special kind of test.
	testOption = compileOnce(`^(?:(\w+?)_?(?:BUILD|ENABLE|WITH|COMPILE)_?|(?:BUILD|ENABLE|WITH)_?|([A-Z0-9]+)_)?` +
		`(?:UNIT_?)?TEST(?:S|ING|_?SUITE)?(?:_ENABLED?)?$`)
	// specialTests matches a prefix that turns tests off, or that stands for tests which need more than a compiler.
	specialTests = compileOnce(`(^|_)(NO|NOT|DISABLE|SKIP|WITHOUT|EXCLUDE|ONLY|INSTALL(ED)?|HAVE|HAS|FUZZ\w*|PERF\w*` +
		`|BENCH\w*|STRESS|SLOW|LONG|EXTRA|INTEGRATION|SYSTEM|NETWORK|ONLINE|MANUAL|INTERACTIVE|GUI|CUDA|GPU|MPI` +
		`|VALGRIND|COVERAGE|PYTHON|JAVA|GOOGLE)(_|$)`)
)

// isTestOption reports whether a build option of a project turns on its ordinary tests.
func isTestOption(option, project string) bool {
	normalize := func(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "-", "_")) }
	name := "_" + normalize(option)
	if project != "" {
		name = strings.Replace(name, "_"+normalize(project)+"_", "_", 1)
	}
	match := testOption().FindStringSubmatch(name[1:])
	return match != nil && !specialTests().MatchString(match[1]+match[2])
}

// defineFlags returns the flags that set some options, each with a space before it. The options have the form
// NAME=VALUE, and need no quotes.
func defineFlags(options []string) string {
	var flags strings.Builder
	for _, option := range slices.Compact(slices.Sorted(slices.Values(options))) {
		flags.WriteString(" -D" + option)
	}
	return flags.String()
}

// optionName matches the name of an option that needs no quotes in a shell.
var optionName = compileOnce(`^[\w-]+$`)
