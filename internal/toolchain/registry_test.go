package toolchain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pawl/internal/testenv"
	"pawl/internal/toolchain"
)

func TestRegistrySettingsWithAndWithoutCredentials(t *testing.T) {
	home := testenv.Dir(t, files{
		".npmrc": "@acme:registry=https://npm.test/\r\n//npm.test/:_authToken=SECRET-npm\r\n" +
			"cafile=/certs/ca.pem\nmystery=SECRET-odd\ninit-author-name=Somebody\n",
		".cargo/config.toml": "[source.crates-io]\nreplace-with = \"m\"\n[registry]\ntoken = \"SECRET-cargo\"\n",
		".netrc":             "machine registry.test login me password SECRET-netrc\n",
		".config/go/env":     "GOPROXY=https://me:SECRET-go@go.test\n",
	})
	m := toolchain.InspectMachine(toolchain.Env{
		"HOME":          home,
		"NPM_TOKEN":     "SECRET-env",
		"PIP_INDEX_URL": "https://SECRET-pip@pip.test/",
		"GITHUB_TOKEN":  "SECRET-forge",
	})

	public := m.Registry(false)
	shown := fmt.Sprint(public.Env, public.Files, public.Readable)
	for _, want := range []string{
		"@acme:registry=https://npm.test/", "[source.crates-io]\nreplace-with", "GOPROXY:https://go.test",
		"https://pip.test/", "/certs/ca.pem",
	} {
		if !strings.Contains(shown, want) || strings.Contains(shown, "SECRET") {
			t.Errorf("without credentials, want %q and no secret in %s", want, shown)
		}
	}

	complete := m.Registry(true)
	shown = fmt.Sprint(complete.Env, complete.Files)
	for _, kind := range []string{"npm", "cargo", "netrc", "go", "env", "pip"} {
		if secret := "SECRET-" + kind; !strings.Contains(shown, secret) || !slices.Contains(complete.Secrets, secret) {
			t.Errorf("with credentials, want %s in %s and among %q", secret, shown, complete.Secrets)
		}
	}
	if strings.Contains(shown, "forge") || slices.Contains(complete.Secrets, "Somebody") {
		t.Errorf("the forge's token is in %s, or a name is among %q", shown, complete.Secrets)
	}

	offline := m.OfflineRegistry()
	want := "map[] map[.cargo/config.toml:[source.crates-io]\nreplace-with = \"m\"\n] []"
	if got := fmt.Sprint(offline.Env, offline.Files, offline.Readable); got != want {
		t.Errorf("without a network, got %q, want %q", got, want)
	}
}
