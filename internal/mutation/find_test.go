package mutation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pawl/internal/git"
)

func TestFind(t *testing.T) {
	for _, c := range []struct {
		file, source string
		want         []string
	}{
		{"a.go", `package a; var x = a*b + len("c - d") // e > f`, []string{
			`package a; var x = a+b + len("c - d") // e > f`,
			`package a; var x = a*b - len("c - d") // e > f`,
		}},
		{"a.go", "package a; func f(p *T, q []*T) { <-c; return -1 }", nil},
		{"a.go", "package a; var s, n = `a + b` + t, 1e-9", nil},
		{"a.ts", "const m: Map<A, B> = f(x => x!, /a+b/)", nil},
		{"a.js", "if (a === b && !c) return 'x'", []string{
			"if (a !== b && !c) return 'x'",
			"if (a === b || !c) return 'x'",
			"if (a === b && !c) return 'Xx'",
		}},
		{"a.js", "(s) => /ab/.test(s)", nil},
		{"a.js", `f(/[/]a+b[^\]/]c+d/) && g(/[*]/)`, []string{`f(/[/]a+b[^\]/]c+d/) || g(/[*]/)`}},
		{"a.py", "def f(a, *, b, **c) -> int: 'a or b'", nil},
		{"a.py", "return 2 if a is not None else b # or", []string{
			"return 1+2 if a is not None else b # or",
			"return 2 if a is None else b # or",
		}},
		{"a.rs", "b[i + 0] = b[i - 0.5]", []string{"b[i + 0] = b[i + 0.5]"}},
		{"a.rs", "fn f<'a>(x: &'a u8) -> bool { *x > 1 }", []string{"fn f<'a>(x: &'a u8) -> bool { *x <= 1 }"}},
		{"a.rs", "#[cfg(test)]\nmod t { a == b }", nil},
		{"a.rb", "a + b", []string{""}},
	} {
		var got []string
		for _, m := range Find(c.file, c.source) {
			got = append(got, m.replaceIn(c.source))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s, %q: got %q, want %q", c.file, c.source, got, c.want)
		}
	}
}

func TestApplyKeepsMixedLineEndings(t *testing.T) {
	const source = "a = 1\r\n\r\nb = c + d\ne = 2\r\n"
	got, err := Find("a.py", source)[0].Apply([]byte(source))
	if err != nil || string(got) != strings.Replace(source, "+", "-", 1) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestApplyFormatsTheResult(t *testing.T) {
	const source = "package a\n\nvar x = a*b + c\n"
	m := Find("a.go", source)[0]
	if got, err := m.Apply([]byte(source)); err != nil || string(got) != "package a\n\nvar x = a + b + c\n" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := m.Apply([]byte("short")); err == nil {
		t.Error("a mutant applies to a file that is too short for it")
	}
}

func TestApplyKeepsTheLineEndingsOfTheCommit(t *testing.T) {
	const lf, crlf = "x = 1\ny = a + b\n", "x = 1\r\ny = a + b\r\n"
	// The checkout, in which the mutant is found, may have other line endings than the commit.
	for _, found := range []string{lf, crlf} {
		for _, committed := range []string{lf, crlf} {
			got, err := Find("a.py", found)[0].Apply([]byte(committed))
			if want := strings.Replace(committed, "+", "-", 1); err != nil || string(got) != want {
				t.Errorf("got %q, %v, want %q", got, err, want)
			}
		}
	}
}

func TestInLines(t *testing.T) {
	s := Parse("a.py", "def f(a):\n    n = 30\n    if a < 10:\n        g(a, 2)\n    return a + 1\n")
	var got []string
	for _, m := range s.InLines(git.Lines{Start: 1, End: 4}) {
		got = append(got, fmt.Sprint(m.Line, ": ", m.Change()))
	}
	want := []string{"2: 30 became 31", "3: < became >=", "3: < became <=", "4: g(a, 2) was dropped"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSampleChoosesTheProductsOwnSource(t *testing.T) {
	type files = map[string]string
	const code = "x = a + b"
	project := files{
		"a.py": code, "README.md": code, "setup.py": code, "examples/b.py": code, "vendor/c.py": code,
		"d.min.js": code, "e.py": "# @generated\n" + code, "f.go": "//go:build ignore\n\npackage f\nvar " + code,
	}
	for name, c := range map[string]struct {
		files    files
		explicit bool
		want     string
	}{
		"by default":           {project, false, "a.py"},
		"with explicit paths":  {project, true, "a.py examples/b.py setup.py"},
		"no room for a fault":  {files{"a.py": "pass", "README.md": code}, false, "a.py"},
		"no source":            {files{"README.md": code, "empty.txt": " "}, false, "README.md"},
		"paths with no source": {files{"README.md": code}, true, ""},
	} {
		read := func(file string) (string, bool) { return c.files[file], true }
		from := candidates{paths: slices.Sorted(maps.Keys(c.files)), read: read, explicit: c.explicit}
		sample := from.sample(1)
		var got []string
		for _, m := range slices.SortedFunc(slices.Values(sample.Mutants), Compare) {
			got = append(got, m.File)
		}
		if strings.Join(got, " ") != c.want || !sample.Complete {
			t.Errorf("%s: got %q (complete: %t), want %q", name, got, sample.Complete, c.want)
		}
		if !slices.Equal(from.sample(1).Mutants, sample.Mutants) {
			t.Errorf("%s: the same seed gives another order", name)
		}
	}
}
