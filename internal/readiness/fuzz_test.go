package readiness

import (
	"strings"
	"testing"
)

func FuzzSites(f *testing.F) {
	f.Add("x := a*b + len(\"c - d\") // e > f\nreturn 1")
	f.Add("'a' if a is not None and b <= 2 else r#\"é\"# /a+b/ `c")
	f.Fuzz(func(t *testing.T, source string) {
		for extension := range languages {
			for _, fault := range sites("a"+extension, source) {
				if changed := fault.apply(source); changed == source || fault.Line != 1+strings.Count(source[:fault.start], "\n") {
					t.Errorf("%s: %+v gives %q", extension, fault, changed)
				}
			}
		}
	})
}
