package registry

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

// FuzzNPMSettings checks that the user's token for one registry is never sent to another, whatever a repository's
// settings say.
func FuzzNPMSettings(f *testing.F) {
	f.Add("registry=https://b.example.com/\n//b.example.com/:_authToken=${SHARED:-none}\n\"@s:registry\" \"x\"",
		"https://b.example.com/npm")
	f.Add("npmScopes:\n  s: {npmRegistryServer: \"https://b.example.com\", npmAuthIdent: \"a:b\"}\n",
		"https://a.example.com.example.org//a.example.com")
	f.Fuzz(func(t *testing.T, source, registry string) {
		const token = "hunter2hunter2"
		if strings.Contains(source, token) || strings.HasPrefix(authKey(registry), "//a.example.com/") {
			t.Skip("this registry is meant to get the token")
		}
		rc := npmrc{"//a.example.com/:_authToken": token}
		shared := toolchain.Env{"SHARED": "public"}
		rc.read(source, shared)
		_ = rc.readYarn(source, shared)
		if got := rc.authorization(registry); strings.Contains(got, token) {
			t.Errorf("%s gets %q", registry, got)
		}

		unix, windows := npmrc{}, npmrc{}
		unix.read(source, shared)
		settings := Settings{Files: map[string]string{".npmrc": "\ufeff" + strings.ReplaceAll(source, "\n", "\r\n")}}
		windows.read(settings.file(".npmrc"), shared)
		if !strings.ContainsAny(source, "\r\ufeff\uFFFD") && !maps.Equal(unix, windows) {
			t.Errorf("got %q, but with a byte order mark and CRLF got %q", unix, windows)
		}
	})
}

// FuzzCargoSettings checks that the same settings always lead to the same index, even if their replacements form a
// cycle.
func FuzzCargoSettings(f *testing.F) {
	f.Add("[source.crates-io]\nreplace-with = 'a'\n[registries.a]\nindex = 'sparse+https://example.com/'\ntoken = 't'\n",
		"registry+https://example.com/crates.io-index")
	f.Add("source = {a = {registry = 'r', replace-with = 'b'}, b = {replace-with = 'a'}}", "registry+r")
	f.Add("source.a.registry = 'sparse+r'\nregistries.b = {index = 'sparse+r/', token = 't'}", "sparse+r")
	f.Fuzz(func(t *testing.T, source, locked string) {
		sources := cargoSources{}
		if sources.read(source) != nil {
			return
		}
		index, token := sources.resolve(locked, nil)
		for range 8 {
			otherIndex, otherToken := sources.resolve(locked, nil)
			if otherIndex != index || otherToken != token {
				t.Fatalf("got %q with %q, and then %q with %q", index, token, otherIndex, otherToken)
			}
		}
	})
}

// FuzzListing checks that no response from a registry turns a downgrade or an invalid version into an update.
func FuzzListing(f *testing.F) {
	f.Add(`{"dist-tags":{"latest":"1.1.0"},"time":{"1.1.0":"2020-01-01T00:00:00Z"},"versions":{
		"0.9.0":{},"2.0.0-rc.1":{"deprecated":true},
		"1.1.0":{"engines":{"node":">=18"},"peerDependencies":{"a":"1"}}}}`)
	f.Add("{\"vers\":\"1.2.0\",\"yanked\":true}\n{\"vers\":\"1.1.0+a\",\"rust_version\":\"1.70\"}\n")
	f.Fuzz(func(t *testing.T, body string) {
		const installed = "1.0.0"
		npm, _ := parseNPMDocument([]byte(body), installed)
		cargo, _ := parseCargoIndex([]byte(body), installed)
		for e, l := range map[ecosystem.Ecosystem]*Listing{ecosystem.NPM: npm, ecosystem.Cargo: cargo} {
			if l == nil {
				continue
			}
			wrong := func(r Release) bool { return !e.IsVersion(r.Version) || e.Compare(r.Version, installed) <= 0 }
			if slices.ContainsFunc(l.Later, wrong) || l.Latest != "" && !e.IsVersion(l.Latest) ||
				!slices.IsSortedFunc(l.Later, func(a, b Release) int { return e.Compare(a.Version, b.Version) }) {
				t.Errorf("for %s it lists %+v", e, l)
			}
		}
	})
}
