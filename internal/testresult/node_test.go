package testresult

import (
	"os"
	"path/filepath"
	"testing"

	"pawl/internal/testenv"
)

func npmProject(tb testing.TB, files map[string]string) *project {
	tb.Helper()
	testenv.Integration(tb)
	p := newProject(tb, files, "node", "npm")
	dir := installed(tb, "echo {} >package.json && npm install --no-audit --no-fund jest@30 vitest@4")
	testenv.Must(tb, os.Symlink(filepath.Join(dir, "node_modules"), filepath.Join(p.tree, "node_modules")))
	p.env = append(p.env, "PATH="+filepath.Join(p.tree, "node_modules", ".bin")+":"+os.Getenv("PATH"), "NO_COLOR=1")
	return p
}

// jsTests works with Jest and with Vitest.
const jsTests = `describe('calc', () => {
  test('subtracts', () => expect(3 - 1).toBe(1));
  test('adds', () => {});
  test('adds', () => {});
  test.skip('divides', () => {});
  test.todo('multiplies');
});
`

var jsStatuses = statuses{
	"a.test.js > calc > subtracts": Failed, "a.test.js > calc > adds": Passed, "a.test.js > calc > adds #2": Passed,
	"a.test.js > calc > divides": Skipped, "a.test.js > calc > multiplies": Skipped, "b.test.js > known": Skipped,
}

func TestJest(t *testing.T) {
	p := npmProject(t, map[string]string{
		"package.json":   `{"scripts": {"test": "NODE_OPTIONS=--no-warnings jest a.test b.test"}}`,
		"a.test.js":      jsTests,
		"b.test.js":      "test.failing('known', () => { throw new Error(); });\n",
		"exits.test.js":  "test('exits', () => process.exit(0));\ntest('last', () => {});\n",
		"broken.test.js": "require('./missing');\n",
		"half.js":        "exports.unused = () => 1;\n",
	})
	p.run("npm test -- --maxWorkers=2").wantCode(1).wantTests(jsStatuses).wantProblems().
		wantOutput("a.test.js > calc > subtracts", "Expected: 1", "a.test.js:2").
		wantFailure("a.test.js > calc > subtracts", Assertion, "Error: expect.* Expected: 1 Received: 2")
	p.wantInvisible("jest b.test")
	p.tolerate("jest -i --bail a.test b.test").wantTests(jsStatuses).wantTolerated()
	p.run("jest exits").wantCode(0).wantTests(statuses{}).wantProblems("Jest ended before its last test")
	p.tolerate("jest -i broken a.test").wantCode(1).
		wantProblems("not-loaded: Jest cannot run broken.test.js: Cannot find module")
	p.tolerate(`jest a.test --coverage --collectCoverageFrom=half.js --coverageThreshold='{"global": {"lines": 90}}'`).
		wantCode(1).wantProblems("threshold")
	p.run("jest --listTests").wantCode(0).wantNothing()
}

func TestVitest(t *testing.T) {
	p := npmProject(t, map[string]string{
		"vitest.config.mjs": "export default {test: {globals: true, bail: 1, reporters: ['tap-flat']}};\n",
		"a.test.js":         jsTests,
		"b.test.js":         "test.fails('known', () => { throw new Error(); });\n",
		"exits.test.js":     "process.exit(0);\ntest('last', () => {});\n",
	})
	p.wantInvisible("vitest run --bail=0 a.test").wantCode(1).wantProblems().
		wantOutput("a.test.js > calc > subtracts", "expected 2 to be 1", "a.test.js:2").
		wantFailure("a.test.js > calc > subtracts", Assertion, "AssertionError: expected 2 to be 1 // Object.is equality")
	p.tolerate("vitest run --reporter=default a.test b.test").wantTests(jsStatuses).wantTolerated()
	p.tolerate("vitest run exits a.test").wantCode(1).wantProblems("not-loaded: Vitest cannot run exits.test.js")
	p.run("vitest run nothing --passWithNoTests").wantCode(0).wantTests(statuses{}).wantProblems()
}

func TestNodeTest(t *testing.T) {
	testenv.Integration(t)
	const head = "const { describe, it, test, before } = require('node:test');\nconst assert = require('assert');\n"
	p := newProject(t, map[string]string{
		"a.test.js": head + `describe('calc', () => {
  it('subtracts', () => assert.equal(3 - 1, 1));
  it('divides', { skip: true }, () => {});
  it('multiplies', { todo: true }, () => assert.fail());
});
test('parent', (t) => t.test('child', () => {
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
  assert.equal(require('child_process').spawnSync('node', ['--test', 'inner.js'], { env }).status, 1);
}));
`,
		"inner.js":      head + "test('inner', () => assert.fail());\n",
		"plain.test.js": "require('assert').ok(true);\n",
		"exits.js":      head + "process.exit(0);\n",
		"crashes.js": head + "test('fails', () => assert.fail());\n" +
			"test('exits', () => new Promise(() => setTimeout(process.exit, 200, 1)));\n",
		"hook.js":   head + "describe('db', () => { before(() => assert.fail('no database')); it('reads'); });\n",
		"new.js":    head + "test('new', () => require('./plain.test').added());\n",
		"wrong.js":  "require('assert').ok(false);\n",
		"broken.js": "require('./missing');\n",
	}, "node")
	want := statuses{
		"a.test.js > calc > subtracts": Failed, "a.test.js > calc > divides": Skipped,
		"a.test.js > calc > multiplies": Skipped, "a.test.js > parent": Passed, "a.test.js > parent > child": Passed,
	}
	p.tolerate("node a.test.js").wantTests(want).wantTolerated()
	want["plain.test.js"] = Passed
	p.run("node --test --test-reporter=dot").wantCode(1).wantTests(want).wantProblems().
		wantOutput("a.test.js > calc > subtracts", "2 == 1", "a.test.js:4").
		wantFailure("a.test.js > calc > subtracts", Assertion, "AssertionError.*: 2 == 1").wantEarlyExits()
	p.tolerate("NODE_OPTIONS= node --test").wantTests(want).wantTolerated()
	p.wantInvisible("node --test plain.test.js")
	p.wantInvisible("node plain.test.js && node -p 6*7").wantNothing()
	p.run("node --test exits.js").wantCode(0).wantTests(statuses{}).wantEarlyExits("exits.js")
	p.tolerate("node --test crashes.js").wantCode(1).wantProblems("crashes.js")
	p.tolerate("node --test hook.js broken.js").wantCode(1).wantProblems("other: The suite hook.js > db failed",
		"not-loaded: The test file broken.js failed outside its tests: Error: Cannot find module")
	p.run("node --test wrong.js").wantProblems("assertion: The test file wrong.js failed")
	p.run("node --test new.js").wantProblems().wantFailure("new.js > new", NotLoaded, "TypeError: .* is not a function")
}
