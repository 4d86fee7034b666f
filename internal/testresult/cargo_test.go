package testresult

import (
	"testing"

	"pawl/internal/testenv"
)

func TestCargo(t *testing.T) {
	testenv.Integration(t)
	p := newProject(t, map[string]string{
		"Cargo.toml": "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n" +
			"[[test]]\nname = \"own\"\nharness = false\n",
		"src/lib.rs": "/// ```\n/// assert_eq!(calc::two(), 2);\n/// ```\n/// ```ignore\n/// later\n/// ```\n" +
			`pub fn two() -> i32 { 2 }
#[test] fn fails() { println!("test fake ... ok"); assert_eq!(two(), 3); }
#[test] #[should_panic] fn panics() { panic!() }
#[test] #[ignore = "slow"] fn slow() {}
`,
		"tests/it.rs": `#[test] fn a() { if std::env::var("EXIT").is_ok() { std::process::exit(0) } print!("noise") }
#[test] fn b() {}
`,
		"tests/own.rs": "fn main() {}\n",
	}, "cargo")
	p.env = append(p.env, "RUST_TEST_THREADS=1", "RUST_BACKTRACE=0")
	want := statuses{
		"calc (src/lib.rs) fails": Failed, "calc (src/lib.rs) panics": Passed, "calc (src/lib.rs) slow": Skipped,
		"it (tests/it.rs) a": Passed, "it (tests/it.rs) b": Passed, "own (tests/own.rs)": Passed,
		"calc (doc) src/lib.rs - two": Passed, "calc (doc) src/lib.rs - two #2": Skipped,
	}
	p.tolerate("cargo --offline test -q").wantTests(want).wantTolerated().
		wantOutput("calc (src/lib.rs) fails", "src/lib.rs:8", "right: 3").
		wantFailure("calc (src/lib.rs) fails", Assertion, "src/lib.rs:8:.* left: 2 right: 3")
	p.wantInvisible("cargo test --tests --no-fail-fast").wantCode(101).wantProblems()
	p.wantInvisible("cargo test --lib 2>/dev/null")
	p.wantInvisible("cargo test --lib >/dev/null")
	it := statuses{"it (tests/it.rs) a": Passed, "it (tests/it.rs) b": Passed}
	p.wantInvisible("cargo t -q --test it").wantTests(it)
	p.run("cargo test --color always --test it -- --nocapture").wantTests(it).wantProblems()
	p.wantInvisible("cargo test --no-run").wantNothing()

	delete(want, "it (tests/it.rs) a")
	delete(want, "it (tests/it.rs) b")
	p.tolerate("EXIT=1 cargo test").wantCode(101).wantTests(want).wantProblems("it (tests/it.rs) ended before")
	p.write("src/lib.rs", "/// ```\n/// calc::three();\n/// ```\npub fn two() {}\n")
	p.run("cargo test --doc").wantProblems().wantFailure("calc (doc) src/lib.rs - two", NotLoaded, "error.* `three`.*")
	p.write("tests/it.rs", "use calc::three;")
	p.tolerate("cargo test").wantCode(101).
		wantProblems("not-loaded: Cargo could not compile `calc` (test \"it\"): error[E0432]: unresolved import")
}

// A test may run a test program whose output is not captured.
func TestCargoNestedOutput(t *testing.T) {
	p := newProject(t, nil)
	p.write("output", `     Running tests/it.rs (target/debug/deps/it-0123456789abcdef)
running 2 tests
test outer ... 
     Running unittests src/lib.rs (target/debug/deps/fixture-0123456789abcdef)
running 1 test
test inner ... FAILED
failures:
failures:
    inner
test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out
ok
test other ... ok
test result: ok. 2 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out
`)
	p.run(`run="` + p.scratch + `/runs/cargo.1"; mkdir "$run"; cp output "$run"; echo 0 >"$run/exit"`).
		wantTests(statuses{"it (tests/it.rs) outer": Passed, "it (tests/it.rs) other": Passed}).wantProblems()
}
