package toolchain

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file finds the commands of a Python project.

const (
	pytestCommand = "python -m pytest"
	// maxSampledTests limits the test files that are read to find out how the tests expect to be run.
	maxSampledTests = 10
)

var (
	pythonTestFile = compileOnce(`(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$|^tests?/.*\.py$`)
	// collectedTestFile matches the files in which pytest or Django looks for tests by default.
	collectedTestFile = compileOnce(`(^|/)(test_[^/]*|[^/]*_test|tests)\.py$`)
	// pytestStyle matches what only pytest can run.
	pytestStyle  = compileOnce(`(?m)^(import pytest|from pytest\b|(async )?def test)`)
	pythonImport = compileOnce(`(?m)^\s*(?:from|import) +(\w+)`)

	pytestSettings = []string{"pyproject.toml", "pytest.ini", ".pytest.ini", "pytest.toml", "tox.ini", "setup.cfg"}
)

func detectPython(dir Directory) (Recipe, error) {
	// A stray script does not turn a project in another language into a Python project.
	if dir.HasMarker && !dir.Has(pythonMarkers...) {
		return Recipe{}, nil
	}
	tests := ownPythonTests(dir)
	if tests == nil && (!dir.Has("pyproject.toml") || !slices.ContainsFunc(dir.Paths, isPythonTest)) {
		return Recipe{}, nil
	}
	manifest, err := readPyproject(dir.Files)
	usesPip := (!dir.Has("uv.lock") || !dir.Installed("uv")) && (!dir.Has("poetry.lock") || !dir.Installed("poetry"))
	members := manifest.members(dir)
	switch {
	case tests == nil && members == nil:
		return Recipe{}, nil
	case err != nil && (usesPip || dir.Path != ""):
		return Recipe{}, err
	}

	var recipe Recipe
	isInstalled := manifest.isPackage(dir.Files)
	switch {
	case usesPip:
		arguments, err := quoteAll(manifest.pipArguments(dir.Files, members))
		if err != nil {
			return Recipe{}, err
		}
		recipe.Setup = makeVenv + " && pip install " + arguments
	case dir.Has("uv.lock") && dir.Installed("uv"):
		rest := " --all-extras && " + ensurePytest("uv pip")
		if members != nil {
			rest = " --all-packages" + rest
		}
		recipe = Recipe{Setup: "uv sync --frozen" + rest, Refresh: "uv sync" + rest}
		isInstalled = manifest.BuildSystem != nil || manifest.Tool.UV.Package != nil && *manifest.Tool.UV.Package
	default:
		install := "poetry install --all-extras && " + ensurePytest("pip")
		recipe = Recipe{Setup: install, Refresh: "poetry lock && " + install}
		isInstalled = !isFalse(manifest.Tool.Poetry.PackageMode)
	}
	if tests != nil {
		recipe.Test, err = pythonTestCommand(dir, tests, isInstalled)
		return recipe, err
	}
	return recipe, nil
}

// withinPython covers the directories in which the parent's pytest finds tests by itself. Any other member of a uv
// workspace runs its own tests, in the workspace's environment.
func withinPython(parent, dir Directory) (Recipe, bool, error) {
	name := dir.pathFrom(parent)
	if ownPythonTests(parent) != nil && pytestSearches(parent.Files, name) {
		return Recipe{}, true, nil
	}
	root, _ := readPyproject(parent.Files) // detectPython has reported a broken manifest.
	if !root.hasMember(name) {
		return Recipe{}, false, nil
	}
	tests := ownPythonTests(dir)
	if tests == nil {
		return Recipe{}, true, nil
	}
	member, err := readPyproject(dir.Files)
	if err != nil {
		return Recipe{}, true, err
	}
	test, err := pythonTestCommand(dir, tests, member.BuildSystem != nil)
	return Recipe{Test: test}, true, err
}

// testPathsSetting matches pytest's setting testpaths, in any of its formats, with a group for the value.
var testPathsSetting = compileOnce(`(?m)^\s*testpaths\s*[=:] *(\[[^\]]*\]|.*(?:\n[ \t]+\S.*)*)`)

// pytestSearches reports whether pytest, when it is given no arguments, looks for tests in a subdirectory.
func pytestSearches(files Files, dir string) bool {
	setting := testPathsSetting().FindStringSubmatch(files.text(pytestSettings...))
	if setting == nil {
		return true
	}
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\r\n[],\"'", r) }
	return slices.ContainsFunc(strings.FieldsFunc(setting[1], isSeparator), func(searched string) bool {
		parts := strings.Split(path.Clean(searched), "/")
		above := strings.Join(parts[:min(len(parts), strings.Count(dir, "/")+1)], "/")
		return listsMember([]string{above, path.Join(searched, "**")}, dir)
	})
}

func isPythonTest(file string) bool {
	return strings.HasSuffix(file, ".py") && pythonTestFile().MatchString(file)
}

// ownPythonTests returns some of a directory's test files, without those of the projects below it.
func ownPythonTests(dir Directory) []string {
	isProject := dir.Has(pythonMarkers...)
	isOwn := func(file string) bool {
		for above := parentDir(file); above != ""; above = parentDir(above) {
			_, isSubproject := slices.BinarySearch(dir.Subprojects, above)
			if isSubproject && (!isProject || hasPythonMarker(dir.Files, above)) {
				return false
			}
		}
		// The tests of an example do not make a project of a directory that only holds other projects.
		return isProject || dir.Subprojects == nil || !samplePath().MatchString(parentDir(file))
	}
	var tests []string
	for _, file := range dir.Paths {
		if isPythonTest(file) && isOwn(file) {
			if tests = append(tests, file); len(tests) == maxSampledTests {
				break
			}
		}
	}
	return tests
}

func hasPythonMarker(files Files, dir string) bool {
	return slices.ContainsFunc(pythonMarkers, func(marker string) bool { return files.Has(dir + "/" + marker) })
}

// hasPythonTests tells tests from the scripts that a project in another language keeps among its own tests.
func hasPythonTests(dir Directory) bool {
	isCollected := func(file string) bool { return path.Ext(file) == ".py" && collectedTestFile().MatchString(file) }
	if slices.ContainsFunc(dir.Paths, isCollected) {
		return true
	}
	settings := dir.text(pytestSettings...)
	return strings.Contains(settings, "python_files") || strings.Contains(settings, "doctest")
}

// pythonTestCommand returns the command that runs a project's tests. tests are some of their files, and isInstalled is
// true if setup installs the project itself.
func pythonTestCommand(dir Directory, tests []string, isInstalled bool) (string, error) {
	if manage := djangoScript(dir, tests); manage != "" {
		words := []string{"python", manage, "test"}
		if site := parentDir(manage); site != "" {
			words = append(words, site) // Django looks for tests in the current directory unless it is given another.
		}
		return quoteAll(words)
	}
	command := pytestCommand
	if !isInstalled && needsSrcOnPath(dir.Files, tests) {
		command += " -o pythonpath=src"
	}
	if dir.Has(pythonMarkers...) {
		return command, nil
	}
	// Without a manifest, this directory's environment lacks what the tests of the projects below need.
	for _, project := range dir.Subprojects {
		if hasPythonMarker(dir.Files, project) {
			ignored, err := quoteAll([]string{project})
			if err != nil {
				return "", err
			}
			command += " --ignore=" + ignored
		}
	}
	return command, nil
}

// djangoScript returns the path of Django's manage.py, if the tests are written for Django's own runner.
func djangoScript(dir Directory, tests []string) string {
	i := slices.IndexFunc(dir.Paths, func(file string) bool {
		site, isScript := strings.CutSuffix(file, "/manage.py")
		return file == "manage.py" || isScript && !strings.Contains(site, "/") && !strings.HasPrefix(site, "-") &&
			!samplePath().MatchString(site) && !testPath().MatchString(site) && !hasPythonMarker(dir.Files, site)
	})
	if i < 0 {
		return ""
	}
	manage := dir.Paths[i]
	if dir.Has("manage.py") {
		manage = "manage.py"
	}
	isElsewhere := func(test string) bool { return !isBelow(test, parentDir(manage)) }
	settings := dir.text(pytestSettings...)
	usesPytest := strings.Contains(settings, "DJANGO_SETTINGS_MODULE") || strings.Contains(settings, "--ds") ||
		dir.Has("conftest.py", "tests/conftest.py")
	if usesPytest || slices.ContainsFunc(tests, isElsewhere) || !strings.Contains(dir.text(manage), "django") ||
		pytestStyle().MatchString(dir.text(tests...)) {
		return ""
	}
	return manage
}

// needsSrcOnPath reports whether the tests import a module from src/ that nothing puts on Python's path.
func needsSrcOnPath(files Files, tests []string) bool {
	if !files.hasDir("src") {
		return false
	}
	source := files.text(slices.Concat(tests, pytestSettings, []string{"conftest.py", "tests/conftest.py"})...)
	if strings.Contains(source, "sys.path") || strings.Contains(source, "pythonpath") {
		return false
	}
	hasModule := func(name string) bool { return files.Has(name+".py") || files.hasDir(name) }
	return slices.ContainsFunc(pythonImport().FindAllStringSubmatch(source, -1), func(match []string) bool {
		return hasModule("src/"+match[1]) && !hasModule(match[1])
	})
}

// ensurePytest returns a command that installs pytest unless the project has already done so.
func ensurePytest(pip string) string {
	return "(python -c 'import pytest' 2>/dev/null || " + pip + " install pytest)"
}

// quoteAll returns words as a shell command has them.
func quoteAll(words []string) (string, error) {
	quoted := make([]string, len(words))
	for i, word := range words {
		var err error
		if quoted[i], err = syntax.Quote(word, syntax.LangBash); err != nil {
			return "", err
		}
	}
	return strings.Join(quoted, " "), nil
}
