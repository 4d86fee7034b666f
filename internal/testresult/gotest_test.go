package testresult

import (
	"strings"
	"testing"

	"pawl/internal/testenv"
)

func goProject(tb testing.TB, files map[string]string) *project {
	tb.Helper()
	testenv.Integration(tb)
	files["go.mod"] = "module m\n\ngo 1.22\n"
	return newProject(tb, files, "go")
}

func TestGo(t *testing.T) {
	p := goProject(t, map[string]string{
		"none/none.go": "package none\n",
		"ok/ok_test.go": `package ok
import "testing"
func TestOK(t *testing.T) { println("noise"); t.Log("hidden") }
`,
		"calc/calc_test.go": `package calc
import ("fmt"; "testing")
func TestTable(t *testing.T) {
	t.Log("before")
	t.Run("good", func(t *testing.T) { t.Log("hidden") })
	t.Run("bad", func(t *testing.T) { t.Error("got \"a\\n\" <é>\twant\nb") })
	t.Run("good", func(t *testing.T) {})
}
func TestPrints(t *testing.T) { fmt.Println("--- FAIL? no") }
func TestSkip(t *testing.T) { t.Skip("later") }
`,
	})
	want := statuses{
		"m/ok.TestOK": Passed, "m/calc.TestPrints": Passed, "m/calc.TestSkip": Skipped, "m/calc.TestTable": Failed,
		"m/calc.TestTable/good": Passed, "m/calc.TestTable/good#01": Passed, "m/calc.TestTable/bad": Failed,
	}
	p.wantInvisible("go test -count=1 ./...").wantCode(1).wantTests(want).wantProblems().
		wantOutput("m/calc.TestTable/bad", `calc_test.go:6: got "a\n" <é>`).
		wantFailure("m/calc.TestTable/bad", Assertion, "calc_test.go:6: got .* want b").
		wantFailure("m/calc.TestTable", Assertion, "").wantEarlyExits()
	p.wantInvisible("go test -count 2 -v ./...").wantTests(want)
	p.wantInvisible("go -C ok test").wantTests(statuses{"m/ok.TestOK": Passed})
	p.wantInvisible("go test -C ok -count=1 -json . | wc -l").wantTests(statuses{"m/ok.TestOK": Passed})
	p.wantInvisible("go list ./... && go test -list . ./ok").wantNothing()
	p.run("go test -cover ./none; go test -run Nothing ./ok").wantTests(statuses{}).wantProblems().wantEarlyExits()
	p.tolerate("go test -failfast ./calc && go test ./ok").wantTests(want).wantTolerated()
	if got := p.run("go test ./ok").wantTests(statuses{"m/ok.TestOK": Passed}); !strings.Contains(got.output, "(cached)") {
		t.Errorf("the test cache was not used:\n%s", got.output)
	}
}

func TestGoFailuresOutsideTests(t *testing.T) {
	const head = "package p\nimport (\"os\"; \"syscall\"; \"testing\")\nvar _, _ = os.Exit, syscall.Exit\n"
	const last = "func TestZ(t *testing.T) {}\n"
	p := goProject(t, map[string]string{
		"init/p_test.go":  head + "func init() { os.Exit(0) }\n" + last,
		"exit/p_test.go":  head + "func TestA(t *testing.T) { syscall.Exit(0) }\n" + last,
		"panic/p_test.go": head + "func TestA(t *testing.T) { panic(`boom`) }\n" + last,
		"main/p_test.go":  head + "func TestMain(m *testing.M) { m.Run(); os.Exit(1) }\n" + last,
		"build/p_test.go": head + "var _ = missing\n" + last,
	})
	p.run("go test ./init").wantCode(0).wantTests(statuses{}).wantEarlyExits("m/init")
	p.run("go test ./exit").wantTests(statuses{"m/exit.TestA": Failed}).wantProblems("ended before its last test")
	p.tolerate("go test ./panic").wantCode(1).wantProblems("incomplete: The test process").
		wantFailure("m/panic.TestA", Assertion, "panic: boom.*").wantOutput("m/panic.TestA", "p_test.go:4")
	p.tolerate("go test ./main").wantCode(1).wantProblems("m/main failed outside its tests")
	p.wantInvisible("go test ./build").wantCode(1).
		wantProblems("not-loaded: The Go package m/build does not build: build/p_test.go:4:9: undefined: missing.")
}
