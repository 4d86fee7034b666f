package mutation

import (
	"strings"
	"testing"
)

// Every mutant changes the source, and has the right line number.
func FuzzFind(f *testing.F) {
	f.Add("x := a*b + len(\"c - d\") // e > f\nreturn 1")
	f.Add("'a' if a is not None and b <= 2 else r#\"é\"# /a+b/ `c")
	f.Fuzz(func(t *testing.T, source string) {
		for language := range lexers() {
			for _, m := range Find("a"+language.Source.Extensions[0], source) {
				mutated := string(m.replaceIn([]byte(source)))
				if mutated == source || m.Line != 1+strings.Count(source[:m.start], "\n") {
					t.Errorf("%s: %+v gives %q", language.Name, m, mutated)
				}
			}
		}
	})
}
