package mutation

import (
	"strings"
	"testing"

	"pawl/internal/git"
)

// Every mutant changes the source, and has the right line number.
func FuzzFind(f *testing.F) {
	f.Add("x := a*b + len(\"c - d\") // e > f\nreturn 1")
	f.Add("'a' if a is not None and b <= 2 else r#\"é\"# /a+b/ `c")
	f.Add("package a\nfunc f() {\n\tif ok {\n\t\tg(x[1])\n\t}\n}")
	f.Add("#[test]\nfn t() {\n  a = 1;\n  if (b) {\n    return;")
	f.Fuzz(func(t *testing.T, source string) {
		source = strings.ReplaceAll(source, "\r", "")
		for _, file := range []string{"a.go", "a.sh", "a.py", "a.js", "a.rs", "a.java", "a.kt", "a.c"} {
			for _, m := range Parse(file, source).InLines(git.Lines{End: len(source)}) {
				mutated := m.replaceIn(source)
				if mutated == source || m.Line != 1+strings.Count(source[:m.edit.Start], "\n") {
					t.Errorf("%s: %+v gives %q", file, m, mutated)
				}
			}
		}
	})
}
