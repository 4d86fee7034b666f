package testresult

import (
	"testing"

	"pawl/internal/testenv"
)

func TestMeson(t *testing.T) {
	testenv.Integration(t)
	p := newProject(t, map[string]string{"meson.build": `project('calc')
sh = find_program('sh')
test('fails', sh, args: ['-c', 'echo wrong sum; exit 1'])
test('passes', sh, args: ['-c', 'true'])
test('skips', sh, args: ['-c', 'exit 77'])
test('known', sh, args: ['-c', 'false'], should_fail: true)
`}, "meson", "ninja")
	p.env = append(p.env, "MESON_TESTTHREADS=1")
	p.run("meson setup build").wantCode(0).wantNothing()
	// Some versions of Meson put the project before each name.
	prefix := ""
	if p.plain("meson test -C build --list | grep -q calc:").code == 0 {
		prefix = "calc:"
	}
	want := statuses{
		prefix + "fails": Failed, prefix + "passes": Passed, prefix + "skips": Skipped, prefix + "known": Skipped,
	}
	p.wantInvisible("meson test -C build").wantCode(1).wantTests(want).wantProblems().
		wantFailure(prefix+"fails", Assertion, "wrong sum")
	p.tolerate("cd build && meson test --maxfail 1").wantTests(want).wantTolerated()
	p.run("ninja -C build test").wantCode(1).wantTests(want)
	p.run(`echo "Full log written to $PWD/build/meson-logs/testlog.txt"`).wantNothing()
	p.write("meson.build", "project('calc')\n")
	p.run("meson setup --reconfigure build && meson test -C build").wantCode(0).wantTests(statuses{})
}
