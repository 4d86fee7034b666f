package toolchain_test

import (
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pawl/internal/run"
	"pawl/internal/testenv"
	"pawl/internal/toolchain"
)

func TestSetupGetsOnlyTheCredentialsOfTheUsersRegistries(t *testing.T) {
	forge := files{
		".git-credentials": "https://me:SECRET-git@forge.test\nhttps://me:SECRET-other@other.test\n",
		".netrc":           "machine forge.test login me password SECRET-netrc\ndefault login me password SECRET-default\n",
		".gitconfig": "[url \"https://SECRET-rewrite@forge.test/\"]\n\tinsteadOf = https://forge.test/\n" +
			"[http]\n\textraHeader = Authorization: SECRET-header\n[github]\n\ttoken = SECRET-alias\n",
	}
	for name, c := range map[string]struct {
		files   files
		env     toolchain.Env
		further []run.Host
		want    string
	}{
		"a forge is no registry": {files: forge},
		"private modules": {
			files: forge, env: toolchain.Env{"GOPRIVATE": "forge.test/acme/*"}, want: "git netrc rewrite",
		},
		"others' modules": {files: forge, env: toolchain.Env{"GOPRIVATE": "forge.test/else,other.test"}},
		"an unset variable": {files: files{
			".npmrc": "//registry.npmjs.org/:_authToken=${NPM_TOKEN}\n" +
				"@a:registry=https://${ME}:${WORD}@npm.test/\n",
			".yarnrc.yml": "npmAuthToken: \"${NPM_TOKEN:-}\"\n",
		}},
		"a default value": {
			files: files{".yarnrc.yml": "npmAuthToken: ${NPM_TOKEN:-SECRET-default}\n"}, want: "default",
		},
		"a value beside a variable": {files: files{".npmrc": "_authToken=SECRET-part${REST}\n"}, want: "part"},
		"the user of SSH": {
			files: files{
				".gitconfig":         "[url \"ssh://git@forge.test/\"]\n\tinsteadOf = https://forge.test/\n",
				".cargo/config.toml": "[registries.own]\nindex = \"ssh://git@forge.test/index\"\n",
			},
			env: toolchain.Env{"GOPRIVATE": "forge.test", "PIP_FIND_LINKS": "git+ssh://git@forge.test/a"},
		},
		"a password for SSH": {
			env: toolchain.Env{"PIP_FIND_LINKS": "ssh://git:SECRET-ssh@forge.test/a"}, want: "ssh",
		},
		"every module private": {files: forge, env: toolchain.Env{"GOPRIVATE": "*,*.*,*.test"}},
		"a registry on a forge": {
			files: forge, env: toolchain.Env{"PIP_INDEX_URL": "https://forge.test/simple"}, want: "netrc",
		},
		"a further host": {files: forge, further: []run.Host{{Name: "other.test"}}, want: "other"},
		"npm": {want: "npm", files: files{
			".npmrc": "@a:registry=https://npm.test/\n//npm.test/:_authToken=SECRET-npm\n" +
				"//else.test/:_authToken=SECRET-else\n#//npm.test/:_authToken=SECRET-old\n",
		}},
		"publishing": {
			files: files{".cargo/credentials.toml": "[registry]\ntoken = \"SECRET-crates\"\n"},
			env: toolchain.Env{
				"CARGO_REGISTRY_TOKEN": "SECRET-crates", "UV_PUBLISH_TOKEN": "SECRET-uv", "NPM_TOKEN": "",
			},
		},
		"cargo": {
			files: files{".cargo/credentials.toml": "[registries.own]\ntoken = \"SECRET-own\"\n"}, want: "own",
		},
		"a variable": {env: toolchain.Env{"NPM_TOKEN": "SECRET-env"}, want: "env"},
		"a login":    {env: toolchain.Env{"GOPROXY": "https://me:SECRET-url@go.test"}, want: "url"},
	} {
		t.Run(name, func(t *testing.T) {
			env := toolchain.ParseEnv(append(c.env.List(), "HOME="+testenv.Dir(t, c.files)))
			m := toolchain.InspectMachine(env)
			m.Modules = []string{"forge.test/acme/lib"}
			secrets := func(r toolchain.Registry) string {
				found := regexp.MustCompile(`SECRET-\w+`).FindAllString(fmt.Sprint(r.Env, r.Files), -1)
				slices.Sort(found)
				return strings.ReplaceAll(strings.Join(found, " "), "SECRET-", "")
			}
			if got := m.Credentials(c.further); secrets(got.Registry) != c.want || got.Any != (c.want != "") {
				t.Errorf("got %q (any: %t), want %q", secrets(got.Registry), got.Any, c.want)
			}
			if got := secrets(m.PublicRegistry()); got != "" {
				t.Errorf("the public settings hold %s", got)
			}
		})
	}
}

func TestPublicSettingsKeepWhatDecidesAnInstall(t *testing.T) {
	settings := files{
		".npmrc":               "ignore-scripts=true\nnode-linker=hoisted\n",
		".yarnrc.yml":          "npmScopes:\n  acme:\n    npmRegistryServer: https://npm.test\n",
		".config/pip/pip.conf": "[global]\nextra-index-url =\n    https://py.test/simple\n",
		".cargo/config.toml":   "[registries.own]\nindex = \"ssh://git@forge.test/index\"\n",
		".gitconfig":           "[http]\nsslCAInfo = /certs/ca.pem\n",
	}
	m := toolchain.InspectMachine(toolchain.Env{"HOME": testenv.Dir(t, settings)})
	for name, want := range settings {
		if got := m.PublicRegistry().Files[name]; got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if hosts := fmt.Sprint(m.RegistryHosts()); !strings.Contains(hosts, "py.test:443") {
		t.Errorf("the registries are %s", hosts)
	}
}

func TestATokenInThePathOfARegistryIsACredential(t *testing.T) {
	for registry, want := range map[string]bool{
		"https://npm.test/a1b2c3d4e5f6g7h8i9/me/": true,
		"https://npm.test/api/v4/packages/npm/":   false,
	} {
		m := toolchain.InspectMachine(toolchain.Env{"HOME": t.TempDir(), "npm_config_registry": registry})
		if got := m.Credentials(nil).Any; got != want {
			t.Errorf("%s: Any is %t, want %t", registry, got, want)
		}
	}
}

func TestAClientCertificateIsACredential(t *testing.T) {
	home := testenv.Dir(t, map[string]string{".config/pip/pip.conf": "[global]\nclient-cert = /certs/me.pem\n"})
	m := toolchain.InspectMachine(toolchain.Env{"HOME": home})
	if c := m.Credentials(nil); !c.Any || !slices.Contains(c.Readable, "/certs/me.pem") {
		t.Errorf("with credentials, the settings are %+v", c)
	}
	if public := m.PublicRegistry(); slices.Contains(public.Readable, "/certs/me.pem") {
		t.Errorf("without credentials, the settings are %+v", public)
	}
}

func TestPawlUsesTheWebProxyAndTheSandboxDoesNot(t *testing.T) {
	home := testenv.Dir(t, files{".npmrc": "https-proxy=http://web.test:3128\nregistry=https://npm.test/\n"})
	m := toolchain.InspectMachine(toolchain.Env{
		"HOME": home, "npm_config_proxy": "http://web.test", "no_proxy": "a", "GONOPROXY": "go.test",
	})
	via, err := m.WebProxy()(&url.URL{Scheme: "https", Host: "npm.test"})
	if err != nil || fmt.Sprint(via) != "http://web.test:3128" {
		t.Errorf("the proxy is %v (%v)", via, err)
	}
	r := m.PublicRegistry()
	r.DropWebProxy()
	if fmt.Sprint(r.Env) != "map[GONOPROXY:go.test]" || r.Files[".npmrc"] != "registry=https://npm.test/\n" {
		t.Errorf("the sandbox gets %v and %v", r.Env, r.Files)
	}
}

func TestAReferenceToAVariableIsACredentialOnlyIfTheVariableIsSet(t *testing.T) {
	home := testenv.Dir(t, map[string]string{".npmrc": "//registry.npmjs.org/:_authToken=${MY_TOKEN}\n"})
	for value, want := range map[string]bool{"": false, "value": true} {
		c := toolchain.InspectMachine(toolchain.Env{"HOME": home, "MY_TOKEN": value}).Credentials(nil)
		if c.Any != want || len(c.Secrets) > 0 {
			t.Errorf("with the value %q, Any is %t and the secrets are %q", value, c.Any, c.Secrets)
		}
	}
}

func TestAFileThatCannotBeHiddenIsReadableOnlyIfItAddsNoSecret(t *testing.T) {
	const login = "//registry.npmjs.org/:_authToken=own\n"
	for name, c := range map[string]struct {
		file, content string
		with, without bool
	}{
		"no secret":        {".npmrc", "fund=false\n", true, true},
		"a reference":      {".npmrc", "//else.test/:_authToken=${NPM_TOKEN}\n", true, true},
		"a given login":    {".npmrc", login, true, false},
		"another host":     {".npmrc", login + "//else.test/:_authToken=other\n", false, false},
		"a comment":        {".npmrc", login + "#_authToken=old\n", false, false},
		"publishing":       {".cargo/config.toml", "[registry]\ntoken = \"crates\"\n", false, false},
		"the user of SSH":  {".cargo/config.toml", "[registries.a]\nindex = \"ssh://git@a.test/i\"\n", true, true},
		"a login in a URL": {".yarnrc", "# registry \"https://me:word@a.test\"\n", false, false},
	} {
		home, err := filepath.EvalSymlinks(testenv.Dir(t, map[string]string{c.file: c.content}))
		testenv.Must(t, err)
		m := toolchain.InspectMachine(toolchain.Env{"HOME": home})
		path := filepath.Join(home, c.file)
		with := slices.Contains(m.RequiredSettings(m.Credentials(nil).Files), path)
		without := slices.Contains(m.RequiredSettings(nil), path)
		if with != c.with || without != c.without {
			t.Errorf("%s: readable with credentials: %t, and without: %t", name, with, without)
		}
	}
}

func TestEachVariableForAWebProxyIsRead(t *testing.T) {
	for name := range strings.FieldsSeq("ALL_PROXY all_proxy npm_config_https_proxy PIP_PROXY CARGO_HTTP_PROXY") {
		m := toolchain.InspectMachine(toolchain.Env{"HOME": t.TempDir(), name: "http://web.test:3128"})
		via, err := m.WebProxy()(&url.URL{Scheme: "https", Host: "npm.test"})
		if err != nil || fmt.Sprint(via) != "http://web.test:3128" {
			t.Errorf("with %s, the proxy is %v (%v)", name, via, err)
		}
		if hosts := fmt.Sprint(m.RegistryHosts()); strings.Contains(hosts, "web.test") {
			t.Errorf("with %s, the registries are %s", name, hosts)
		}
	}
}
