package deps

import (
	"fmt"
	"strings"
	"testing"
)

func TestPrivatePackagesAreNotNamedToThePublicOSV(t *testing.T) {
	b := newBench(t, `
		npm a 1.0.0
		npm @corp/b 1.0.0
		go corp.example/c v1.0.0
		osv A-1 npm/a
		osv A-2 npm/@corp/b
		osv A-3 Go/corp.example/c
	`)
	public := b.With.OSV
	b.Settings.Shared["GOPRIVATE"], b.Settings.Shared["GONOPROXY"] = "corp.example", "none"
	files := npmProject("a 1.0.0", "@corp/b 1.0.0")
	files[".npmrc"], files["go.mod"] = "@corp:registry="+b.URL+"/corp", "module m\nrequire corp.example/c v1.0.0"

	if got := strings.Join(b.lines(t, files), "\n"); !strings.Contains(got, "A-2") || !strings.Contains(got, "A-3") {
		t.Errorf("an API that the loop names is not asked about everything:\n%s", got)
	}
	b.With.OSV, b.publicOSV = "", public
	got := strings.Join(b.lines(t, files), "\n")
	if !strings.Contains(got, "A-1") || strings.Contains(got, "A-2") || strings.Contains(got, "A-3") {
		t.Errorf("got:\n%s", got)
	}
	if remarks := fmt.Sprint(b.survey(t.Context(), files.files()).Remarks); !strings.Contains(remarks, "2 private packages") {
		t.Errorf("the remarks are %s", remarks)
	}
}

func TestOnlyAModuleInGOPRIVATEMayBeAtAPrivateAddress(t *testing.T) {
	// The bench has no go command, so a look-up that is allowed ends before it connects.
	for pattern, want := range map[string]string{
		"127.0.0.1/acme": "go is not installed", "127.0.0.1/else": "does not connect", "*": "does not connect",
	} {
		b := newBench(t, "")
		b.Settings.Shared["GOPROXY"], b.Settings.Shared["GOPRIVATE"] = "direct", pattern
		got := b.lines(t, repo{"go.mod": "module m\nrequire 127.0.0.1/acme/lib v1.0.0"})
		if !strings.Contains(strings.Join(got, "\n"), want) {
			t.Errorf("with GOPRIVATE=%s, got %q, want %q", pattern, got, want)
		}
	}
}
