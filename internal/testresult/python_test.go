package testresult

import (
	"os"
	"path/filepath"
	"testing"

	"pawl/internal/run"
	"pawl/internal/testenv"
)

func pytestProject(tb testing.TB, files map[string]string) *project {
	tb.Helper()
	testenv.Integration(tb)
	p := newProject(tb, files, "python3")
	venv := installed(tb, "python3 -m venv venv && venv/bin/pip install -q pytest pytest-xdist pytest-rerunfailures tox")
	p.env = append(p.env, "PATH="+filepath.Join(venv, "venv", "bin")+":"+os.Getenv("PATH"),
		"PYTEST_ADDOPTS=-p no:cacheprovider")
	return p
}

func TestPytest(t *testing.T) {
	p := pytestProject(t, map[string]string{
		"api/conftest.py": "pytest_plugins = ['pytester']\n",
		"api/test_a.py": `import pytest, unittest
@pytest.mark.parametrize("n", [1, 2])
def test_odd(n):
    print("checking", n)
    assert n % 2
@pytest.mark.xfail
def test_known(): assert False
@pytest.fixture
def leaks():
    yield
    raise OSError("leaked")
def test_teardown(leaks): pass
tries = []
@pytest.mark.flaky(reruns=1)
def test_retried():
    tries.append(1)
    assert len(tries) == 2
class Old(unittest.TestCase):
    def test_skipped(self): self.skipTest("later")
def test_nested(pytester):
    pytester.makepyfile("def test_inner(): assert False")
    assert pytester.runpytest_inprocess().ret == 1
    assert pytester.runpytest_subprocess().ret == 1
`,
	})
	want := statuses{
		"api/test_a.py::test_odd[1]": Passed, "api/test_a.py::test_odd[2]": Failed, "api/test_a.py::test_known": Skipped,
		"api/test_a.py::test_teardown": Failed, "api/test_a.py::Old::test_skipped": Skipped,
		"api/test_a.py::test_retried": Passed, "api/test_a.py::test_nested": Passed,
	}
	p.wantInvisible("cd api && pytest").wantCode(1).wantTests(want).wantProblems().
		wantOutput("api/test_a.py::test_odd[2]", "assert (2 % 2)", "checking 2").
		wantFailure("api/test_a.py::test_odd[2]", Assertion, `assert \(2 % 2\)`)
	p.record(run.Gate{Run: "PYTHONPATH=src python -m pytest -x -n 2", Dir: "api"}, true).wantTests(want).wantTolerated()
	p.run("pytest --collect-only api").wantCode(0).wantNothing()
	p.run("pytest -k nothing api").wantCode(5).wantTests(statuses{}).wantProblems()

	gate := run.Gate{Run: "pytest -k odd --junitxml=out.xml", Dir: "api", Results: "api/out.xml"}
	p.record(gate, true).wantTests(statuses{"test_a.test_odd[1]": Passed, "test_a.test_odd[2]": Failed}).wantTolerated()
	gate.Run += " && pytest -k teardown"
	p.record(gate, true).wantTests(statuses{
		"test_a.test_odd[1]": Passed, "test_a.test_odd[2]": Failed, "api/test_a.py::test_teardown": Failed,
	})
}

func TestPytestFailuresOutsideTests(t *testing.T) {
	const last = "def test_z(): pass\n"
	p := pytestProject(t, map[string]string{
		"test_fails.py":  "def test_a(): assert False\n",
		"test_exit.py":   "import os\ndef test_a(): os._exit(0)\n" + last,
		"test_stop.py":   "import pytest\ndef test_a(): pytest.exit('enough', returncode=0)\n" + last,
		"test_import.py": "import missing\n" + last,
	})
	p.run("pytest test_exit.py").wantCode(0).wantTests(statuses{}).wantProblems("ended before its last test")
	p.run("pytest test_stop.py").wantCode(0).wantTests(statuses{}).wantProblems("stopped before its last test")
	p.tolerate("pytest test_import.py test_fails.py").wantCode(1).wantTests(statuses{"test_fails.py::test_a": Failed}).
		wantProblems("not-loaded: pytest cannot collect test_import.py: ModuleNotFoundError: No module named 'missing'")
	p.write("test_new.py", "import os\ndef test_a(): assert os.added()\n")
	p.run("pytest test_new.py").wantProblems().wantFailure("test_new.py::test_a", NotLoaded, "AttributeError: .*'added'")
	p.write("conftest.py", "def pytest_runtest_teardown(item): item.session.testsfailed += 1\n")
	p.tolerate("pytest test_fails.py").wantCode(1).wantProblems("plugin")
}

func TestTox(t *testing.T) {
	p := pytestProject(t, map[string]string{
		"tox.ini":   "[testenv]\nskip_install = true\nset_env = PYTHONPATH = .\ncommands = python -m unittest\n",
		"test_a.py": "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n",
	})
	p.run("VIRTUALENV_NO_SEED=1 tox --no-list-dependencies -e py").wantCode(0).
		wantTests(statuses{"test_a.py::A.test_a": Passed})
}

func TestUnittest(t *testing.T) {
	testenv.Integration(t)
	const head = "import os, unittest\nclass A(unittest.TestCase):\n"
	p := newProject(t, map[string]string{
		"test_a.py": head + `    def test_a_fails(self):
        for n in 1, 2:
            with self.subTest(n=n): self.assertEqual(n, 1)
    def test_nested(self):
        suite = unittest.FunctionTestCase(lambda: 1 / 0)
        with open(os.devnull, "w") as stream:
            self.assertFalse(unittest.TextTestRunner(stream).run(suite).wasSuccessful())
    @unittest.skip("later")
    def test_skipped(self): pass
    @unittest.expectedFailure
    def test_known(self): self.fail()
if __name__ == "__main__": unittest.main()
`,
		"exits.py": head + "    def test_a(self): os._exit(0)\n    def test_b(self): pass\n",
		"setup.py": head + "    @classmethod\n    def setUpClass(cls): raise OSError('no database')\n" +
			"    def test_a(self): pass\n",
		"site/sitecustomize.py": "print('customized')\n",
	}, "python3")
	want := statuses{
		"test_a.py::A.test_a_fails": Failed, "test_a.py::A.test_nested": Passed,
		"test_a.py::A.test_skipped": Skipped, "test_a.py::A.test_known": Skipped,
	}
	p.wantInvisible("python3 -m unittest -v").wantCode(1).wantTests(want).wantProblems().
		wantOutput("test_a.py::A.test_a_fails", "(n=2)", "2 != 1", `File "test_a.py"`).
		wantFailure("test_a.py::A.test_a_fails", Assertion, "AssertionError: 2 != 1")
	p.tolerate("python3 test_a.py --failfast").wantTests(want).wantTolerated()
	p.run("python3 -m unittest exits").wantCode(0).wantTests(statuses{}).wantProblems("ended before its last test")
	p.tolerate("python3 -m unittest setup missing test_a").wantCode(1).wantTests(want).
		wantProblems("not-loaded: unittest cannot load missing", "setUpClass (setup.A): OSError: no database")
	p.wantInvisible(`PYTHONPATH=site python3 -c 'import sys, unittest, sitecustomize; print(sys.path, sitecustomize)'`).
		wantNothing()
}
