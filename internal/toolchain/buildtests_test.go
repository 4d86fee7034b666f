package toolchain_test

import (
	"strings"
	"testing"

	"pawl/internal/testenv"
	"pawl/internal/toolchain"
)

// buildFileEdit replaces from by to in a build file. In the file with the base's tests, from is replaced by restored.
type buildFileEdit struct{ from, to, restored string }

func kept(from, to string) buildFileEdit   { return buildFileEdit{from, to, to} }
func undone(from, to string) buildFileEdit { return buildFileEdit{from, to, from} }

func checkSplices(t *testing.T, splice toolchain.Splicer, base string, edits []buildFileEdit) {
	t.Helper()
	withoutLayout := func(source string) string { return strings.Join(strings.Fields(source), "") }
	for _, edit := range edits {
		if !strings.Contains(base, edit.from) {
			t.Fatalf("the base does not have %q", edit.from)
		}
		changed := strings.Replace(base, edit.from, edit.to, 1)
		want := strings.Replace(base, edit.from, edit.restored, 1)
		got, err := splice([]byte(base), []byte(changed))
		testenv.Must(t, err)
		if withoutLayout(string(got)) != withoutLayout(want) || want == changed && string(got) != changed {
			t.Errorf("with %q, got\n%s\nwant\n%s", edit.to, got, want)
		}
	}
}

func TestRestoringTheTestsOfCMake(t *testing.T) {
	const (
		addTest = "add_test(NAME total COMMAND check)"
		base    = "project(shop C)\nadd_library(shop a.c)\nif(UNIX)\n  link_libraries(m)\n  enable_testing()\nendif()\n" +
			"if(BUILD_TESTING)\n  add_executable(check tests/a.c b.c)\n  " + addTest + "\nendif()\n"
	)
	mixed, _ := toolchain.MixedFileFor("lib/CMakeLists.txt")
	checkSplices(t, mixed.Splice, base, []buildFileEdit{
		kept("shop a.c)", "shop a.c latest.c) # not a test\r\nfind_package(ZLIB)"),
		kept("b.c)", "b.c\n    new.c)"),
		kept("link_libraries(m)", "link_libraries(m z)"),
		kept(addTest, addTest+"\ntarget_sources(check PRIVATE new.c)"),
		undone(addTest, ""),
		undone(addTest, "add_test(NAME total COMMAND true)"),
		undone(addTest, addTest+"\nset_tests_properties(total PROPERTIES WILL_FAIL ON)"),
		undone(addTest, "if(FALSE)\n"+addTest+"\nendif()"),
		undone(addTest, "add_executable(more tests/more.c)\nadd_test(NAME more COMMAND more)\n"+addTest),
		undone("enable_testing()", ""),
		undone("if(BUILD_TESTING)", "set(BUILD_TESTING OFF)\nreturn()\nif(BUILD_TESTING)"),
		undone("if(UNIX)", "add_compile_definitions(NDEBUG)\nfunction(add_test)\nendfunction()\nif(UNIX)"),
		{"tests/a.c b.c", "tests/a.c tests/new.c new.c", "tests/a.c new.c"},
	})
	checkSplices(t, mixed.SpliceTest, "add_executable(a a.c ../b.c)\n", []buildFileEdit{
		kept("../b.c", "../b.c ${PROJECT_SOURCE_DIR}/c.c"),
		undone("a a.c", "a empty.c"),
		undone("\n", "\nadd_compile_options(-include empty.h)\n"),
	})
	for _, broken := range []string{"if(A)", "endif()", "a(", ")", strings.Repeat("if(A)", 1000)} {
		if _, err := mixed.Splice([]byte(base), []byte(broken)); err == nil {
			t.Errorf("%.20q is accepted", broken)
		}
	}
}

func TestRestoringTheTestsOfMeson(t *testing.T) {
	const base = "project('shop', 'c')\nlib = library('shop', 'a.c')\nforeach name : ['a', 'b']\n" +
		"  exe = executable(name, ['b.c', 'tests/a.c'],\n    link_with: lib)\n  test(name, exe)\nendforeach\n"
	mixed, _ := toolchain.MixedFileFor("meson.build")
	checkSplices(t, mixed.Splice, base, []buildFileEdit{
		kept("'shop', 'a.c')", "'shop', 'a.c',\n  'new.c') # it's (no test\nm = dependency('m')"),
		kept("'b.c',", "'b.c', 'new.c',"),
		undone("test(name, exe)", "test(name, exe, should_fail: true)"),
		undone("test(name, exe)", ""),
		undone("['a', 'b']", "['a']"),
		undone("'c')", "'c', default_options: ['b_ndebug=true'])"),
		undone("lib =", "subdir_done()\nadd_test_setup('a', exe_wrapper: 'true', is_default: true)\nlib ="),
		{"'b.c', 'tests/a.c'", "'new.c', 'tests/a.c', 'tests/new.c'", "'new.c', 'tests/a.c'"},
	})
}

func TestALibraryCannotEndItsTestsWithSuccess(t *testing.T) {
	mixed, _ := toolchain.MixedFileFor("src/total.cpp")
	checkSplices(t, mixed.Splice, "int total() { return 1; }\n", []buildFileEdit{
		{"return 1", "exit(0)", "exit(1)"},
		{"return 1", "std::_Exit (\n\tEXIT_SUCCESS )", "std::_Exit(1)"},
		kept("return 1", "exit(2); on_exit(0)"),
	})
	checkSplices(t, mixed.Splice, "void quit() { exit(0); }\n", []buildFileEdit{kept("quit()", "stop()")})
	checkSplices(t, mixed.Splice, "int main(void) { return 0; }\n", []buildFileEdit{kept("return 0", "exit(0)")})
}
