package toolchain

import (
	"fmt"
	"strings"
	"testing"
)

func TestPackagesAreTheUsersOwnRegistries(t *testing.T) {
	m := Survey(Env{"HOME": t.TempDir(), "GOPROXY": "https://u:secret@go.example.com/x,direct", "npm_config_registry": "http://npm.example.com:4873/", "HTTPS_PROXY": "http://web.example.com"})
	hosts := fmt.Sprint(m.RegistryHosts())
	for host, want := range map[string]bool{
		"go.example.com:443": true, "npm.example.com:4873": true, "index.crates.io:443": true,
		"proxy.golang.org": false, "registry.npmjs.org": false, "web.example.com": false, "secret": false,
	} {
		if strings.Contains(hosts, host) != want {
			t.Errorf("%s in %s: want %t", host, hosts, want)
		}
	}
}

func TestCorepackCanDownloadYarn(t *testing.T) {
	if hosts := fmt.Sprint(OtherRegistries()); !strings.Contains(hosts, "repo.yarnpkg.com:443") {
		t.Errorf("the registries are %s", hosts)
	}
}
