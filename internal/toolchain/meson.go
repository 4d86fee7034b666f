package toolchain

import (
	"path"
	"slices"
	"strings"
)

const (
	mesonBuild       = "meson.build"
	mesonSubprojects = "subprojects"
)

var mesonOptionFiles = []string{"meson.options", "meson_options.txt"}

var mesonToolchain = Toolchain{
	Name:    "meson",
	Project: ProjectRules{Markers: []string{mesonBuild}, Detect: detectMeson, Fallback: true, BuildsExtensions: true},
	Dependencies: DependencyRules{
		Manifests:   []string{`.*\.wrap`},
		OutputDirs:  []string{mesonSubprojects},
		VendorDirs:  []string{mesonSubprojects},
		ScratchDirs: nativeBuildDirs,
	},
	Programs: ProgramRules{Tools: []string{"meson", "ninja"}, FromSetup: []string{"ninja"}},
	Tests: TestRules{
		Incremental: []string{`meson setup [^;|\n]* && meson compile [^;|\n]*`},
		Settings:    []string{"**/meson-{private,logs}"},
		Mixed: []MixedFile{
			mesonLanguage.mixedFile(mesonBuild),
			mesonLanguage.mixedFile(mesonOptionFiles[0]),
			mesonLanguage.mixedFile(mesonOptionFiles[1]),
		},
		FailureLines: []string{`^No tests defined`},
		PassLines:    []string{`^\s*\d+/\d+ .* OK +[\d.]+s`, `^\[\d+/\d+\] `},
	},
}

var mesonLanguage = buildLanguage{
	// In order: comments, strings, words, the end of a line, which may be escaped, and any other character.
	token:        compileOnce(`#[^\n]*|f?'''(?s:.*?)'''|f?'(?:\\.|[^'\\\n])*'|\w+|\\[ \r]*\n|\n|\S`),
	blocks:       []string{"if", "foreach"},
	separator:    ", ",
	endsWithLine: true,
}

func detectMeson(dir Directory) (Recipe, error) {
	if !dir.Has(mesonBuild) {
		return Recipe{}, nil
	}
	top, err := mesonLanguage.readFile(dir.Files, mesonBuild)
	if err != nil || len(top) == 0 || top[0].name() != "project" || len(top[0].arguments()) == 0 {
		return Recipe{}, err
	}
	addsTests := false
	complete := mesonLanguage.walk(dir.Files, mesonBuild, func(file string, s statement) []string {
		addsTests = addsTests || s.name() == "test" && len(s.arguments()) > 0
		if s.name() != "subdir" || len(s.arguments()) == 0 {
			return nil
		}
		return subdirectoryFiles(dir.Files, path.Dir(file), s.arguments()[0], mesonBuild)
	})
	if !addsTests && complete {
		return Recipe{}, nil
	}

	build := nativeBuildDir(dir.Files)
	flags := defineFlags(mesonTestOptions(dir.Files, top[0].arguments()[0]))
	results := build + "/meson-logs/testlog.junit.xml"
	recipe := Recipe{
		// Meson exits 0 when there is no test, and then writes no results.
		Test: "meson setup " + build + " --wrap-mode=nodownload" + flags + " && meson compile -C " + build +
			" && meson test -C " + build + " --print-errorlogs && test -s " + results,
		Results: results,
	}
	isWrap := func(file string) bool { return path.Ext(file) == ".wrap" }
	if slices.ContainsFunc(pathsIn(dir.Paths, mesonSubprojects), isWrap) {
		// Configuring downloads exactly the wraps that this machine needs, and those that they need in turn.
		recipe.Refresh = `meson setup "$(mktemp -d)"` + flags
		recipe.Setup = withSavedDownloads(dir, mesonSubprojects+"/packagecache", recipe.Refresh)
	}
	return recipe, nil
}

// mesonTestOptions returns the settings that turn on a project's tests.
func mesonTestOptions(files Files, project string) []string {
	var options []string
	for _, file := range mesonOptionFiles {
		parsed, _ := mesonLanguage.parse(files.text(file)) // Meson itself reports a broken file.
		for _, s := range parsed.statements {
			arguments := s.arguments()
			if len(arguments) == 0 || !optionName().MatchString(arguments[0]) || !isTestOption(arguments[0], project) {
				continue
			}
			switch settings := strings.Join(arguments, " "); {
			case strings.Contains(settings, " type : boolean"):
				options = append(options, arguments[0]+"=true")
			case strings.Contains(settings, " type : feature"):
				options = append(options, arguments[0]+"=enabled")
			}
		}
	}
	return options
}
