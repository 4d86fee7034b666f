package toolchain

import (
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

const (
	cmakeLists = "CMakeLists.txt"
	// cmakeDownloads holds what FetchContent has downloaded during setup.
	cmakeDownloads = ".cmake-deps"
)

var cmakeToolchain = Toolchain{
	Name:    "cmake",
	Project: ProjectRules{Markers: []string{cmakeLists}, Detect: detectCMake, Fallback: true, BuildsExtensions: true},
	Dependencies: DependencyRules{
		Outputs:      []string{`\.cmake-deps`},
		ScratchDirs:  nativeBuildDirs,
		BuildMarkers: []string{"CMakeCache.txt", "CTestCostData.txt"},
	},
	Programs: ProgramRules{
		Tools:          []string{"cmake", "ctest"},
		DefaultScripts: map[string][]string{"cmake": {"**/" + cmakeLists, "**/*.cmake"}},
	},
	Installation: InstallationRules{InstallMarkers: []string{"share/cmake-*"}},
	Sandbox: SandboxRules{
		// The flag --parallel without a number would let make start any number of compilers.
		Env: func(Layout) Env { return Env{"CMAKE_BUILD_PARALLEL_LEVEL": strconv.Itoa(runtime.NumCPU())} },
	},
	Tests: TestRules{
		Incremental: []string{`(?:mkdir -p [^;|\n]* && )?cmake -S [^;|\n]* && cmake --build [^;|\n]*`},
		Settings: []string{
			"**/CTest{Config,Custom,Testfile}.cmake*", "**/CMake{,User}Presets.json", "**/{CMakeCache.txt,PreLoad.cmake}",
			"**/" + cmakeDownloads,
		},
		Mixed:        []MixedFile{cmakeLanguage.mixedFile(cmakeLists), cmakeLanguage.mixedFile("*.cmake")},
		FailureLines: []string{`^CMake Error`, `\*\*\*(Failed|Exception|Timeout|Not Run)`, `^No tests were found`},
		PassLines:    []string{`\s+Passed\s+[\d.]+ sec`, `^\s*Start +\d+: `, `^-- `, `^\[ *\d+%\] `},
	},
	Audit: AuditRules{TestRunners: []string{"ctest"}},
}

var cmakeLanguage = buildLanguage{
	// In order: brackets, which may be comments, line comments, quoted arguments, parentheses and other arguments.
	token: compileOnce(`#?(?s:\[\[.*?\]\]|\[=\[.*?\]=\]|\[==+\[.*?\]==+\])|#[^\n]*|"(?:\\(?s:.)|[^"\\])*"|[()]` +
		`|(?:\\.|[^\s()#"\\])+`),
	blocks:    []string{"if", "foreach", "while", "function", "macro", "block"},
	separator: " ",
}

var (
	// cmakeAddsTest matches the commands that register a test, including the wrappers that frameworks provide.
	cmakeAddsTest = compileOnce(`add_?\w*tests?(_|$)|discover_tests$|^parseandaddcatchtests$`)
	cmakeVariable = compileOnce(`^\w+$`)
	// cmakeOwnDir matches a variable for a source directory, at the start of a path.
	cmakeOwnDir = compileOnce(`^\$\{\w+_(SOURCE|LIST)_DIR\}/`)
)

// cmakeProject is what the files of a CMake project say about its tests and its downloads.
type cmakeProject struct {
	files Files
	// isProject is true if the first file declares a project, and name is that project's name.
	isProject bool
	name      string
	// testDirs are the directories that enable testing, in the order in which they were found.
	testDirs  []string
	addsTests bool
	// options are the variables that turn on the tests.
	options []string
	// downloads is true if FetchContent is used. branches are its dependencies that follow a branch.
	downloads bool
	branches  []string
}

func detectCMake(dir Directory) (Recipe, error) {
	if !dir.Has(cmakeLists) {
		return Recipe{}, nil
	}
	if _, err := cmakeLanguage.readFile(dir.Files, cmakeLists); err != nil {
		return Recipe{}, err
	}
	p := cmakeProject{files: dir.Files}
	complete := cmakeLanguage.walk(dir.Files, cmakeLists, p.read)
	if !p.isProject && dir.Path != "" || p.testDirs == nil || !p.addsTests && complete {
		return Recipe{}, nil
	}

	build := nativeBuildDir(dir.Files)
	// CTest finds no test from above the directory that enables testing.
	testDir, err := quoteAll([]string{path.Join(build, slices.MinFunc(p.testDirs, byDepth))})
	if err != nil {
		return Recipe{}, err
	}
	flags := defineFlags(p.options)
	buildAndTest := " && cmake --build " + build + " && ctest --test-dir " + testDir +
		" --output-on-failure --no-tests=error"
	if !p.downloads {
		return Recipe{Test: "cmake -S . -B " + build + flags + buildAndTest}, nil
	}
	download := `cmake -S . -B "$(mktemp -d)"` + flags + ` -DFETCHCONTENT_BASE_DIR="$PWD/` + cmakeDownloads + `"` +
		defineFlags(p.branches) + " && rm -rf " + cmakeDownloads + "/*-build"
	return Recipe{
		Setup:   withSavedDownloads(dir, cmakeDownloads, download),
		Refresh: download,
		// FetchContent builds beside its sources, so the gate works on a copy of them.
		Test: "mkdir -p " + build + " && cp -Rfp " + cmakeDownloads + "/. " + build + "/_deps && cmake -S . -B " + build +
			flags + " -DFETCHCONTENT_FULLY_DISCONNECTED=ON" + buildAndTest,
	}, nil
}

// read takes in one command of a file. It returns the files that the command includes.
func (p *cmakeProject) read(file string, command statement) (included []string) {
	dir := path.Dir(file)
	if path.Base(file) != cmakeLists {
		dir = "." // Most modules are included from the top.
	}
	arguments := command.arguments()
	first := ""
	if len(arguments) > 0 {
		first = arguments[0]
	}
	switch name := command.name(); {
	case name == "add_subdirectory":
		return subdirectoryFiles(p.files, dir, cmakeOwnDir().ReplaceAllString(first, ""), cmakeLists)
	case name == "include" && first != "CTest":
		return p.module(dir, first)
	case name == "fetchcontent_declare":
		p.addDownload(first, arguments)
	case samplePath().MatchString(parentDir(file)):
		// The tests of examples and of third-party code are not the project's.
	case name == "project" && file == cmakeLists:
		p.isProject, p.name = true, first
	case name == "enable_testing":
		p.testDirs = append(p.testDirs, dir)
	case name == "include":
		p.testDirs = append(p.testDirs, dir)
		p.options = append(p.options, "BUILD_TESTING=ON")
	case name == "option", name == "cmake_dependent_option":
		p.addOptions(first)
	case name == "if", name == "elseif":
		p.addOptions(arguments...)
	case cmakeAddsTest().MatchString(name):
		p.addsTests = true
	}
	return nil
}

// module returns the file that an include command reads, if it is one of the project's own.
func (p *cmakeProject) module(dir, name string) []string {
	name = strings.TrimSuffix(cmakeOwnDir().ReplaceAllString(name, ""), ".cmake") + ".cmake"
	for _, searched := range []string{dir, ".", "cmake", "CMake", "cmake/modules", "cmake/Modules"} {
		if file := path.Join(searched, name); p.files.Has(file) {
			return []string{file}
		}
	}
	return nil
}

func (p *cmakeProject) addOptions(names ...string) {
	for _, name := range names {
		name = strings.ReplaceAll(name, "${PROJECT_NAME}", p.name)
		if unwrapped, ok := strings.CutPrefix(name, "${"); ok {
			name = strings.TrimSuffix(unwrapped, "}")
		}
		// TEST is an operator of conditions.
		if name != "TEST" && cmakeVariable().MatchString(name) && isTestOption(name, p.name) {
			p.options = append(p.options, name+"=ON")
		}
	}
}

// addDownload records a dependency. CMake would fetch a branch again on every configuration, which setup on a change
// cannot do, so a branch stays where setup on the base has found it.
func (p *cmakeProject) addDownload(name string, arguments []string) {
	p.downloads = true
	i := slices.Index(arguments, "GIT_TAG")
	isPinned := i >= 0 && i+1 < len(arguments) && strings.ContainsAny(arguments[i+1], "$0123456789")
	if slices.Contains(arguments, "GIT_REPOSITORY") && !isPinned && optionName().MatchString(name) {
		p.branches = append(p.branches, "FETCHCONTENT_UPDATES_DISCONNECTED_"+strings.ToUpper(name)+"=ON")
	}
}
