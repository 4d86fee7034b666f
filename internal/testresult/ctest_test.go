package testresult

import (
	"testing"

	"pawl/internal/testenv"
)

func TestCTest(t *testing.T) {
	testenv.Integration(t)
	p := newProject(t, map[string]string{"CMakeLists.txt": `cmake_minimum_required(VERSION 3.21)
project(calc NONE)
enable_testing()
add_test(NAME fails COMMAND sh -c "echo wrong sum; exit 1")
add_test(NAME "passes too" COMMAND true)
add_test(NAME skips COMMAND sh -c "exit 77")
set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME disabled COMMAND true)
set_tests_properties(disabled PROPERTIES DISABLED ON)
add_test(NAME missing COMMAND ./missing)
`}, "cmake", "ctest", "make")
	want := statuses{"fails": Failed, "passes too": Passed, "skips": Skipped, "disabled": Skipped, "missing": Failed}
	p.run("cmake -S . -B build").wantCode(0).wantNothing()
	p.wantInvisible("ctest --test-dir build").wantCode(8).wantTests(want).wantProblems().
		wantFailure("fails", Assertion, "wrong sum").wantFailure("missing", NotLoaded, "Unable to find executable")
	p.tolerate("cd build && ctest --stop-on-failure").wantTests(want).wantTolerated()
	p.tolerate("ctest --test-dir build --output-junit own.xml && test -f build/own.xml").wantTests(want).wantTolerated()
	p.tolerate("ctest --test-dir build -R nothing --no-tests=error").wantCode(8).wantTests(statuses{})
	p.wantInvisible("ctest --test-dir build -N").wantNothing()
	if got := p.tolerate("make -C build test").wantCode(2).wantTests(want).wantProblems(); got.report.Tolerated {
		t.Error("Tolerated = true without the wrapper")
	}
	p.tolerate("make -C build test ARGS=--stop-on-failure").wantProblems("incomplete: CTest was stopped")
}
