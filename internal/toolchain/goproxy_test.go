package toolchain_test

import (
	"testing"

	"pawl/internal/run"
	"pawl/internal/toolchain"
)

func TestOnlyASetupThatRunsNoCodeReachesTheGoProxysStorage(t *testing.T) {
	public := []run.Host{{Name: "proxy.golang.org", Port: 443}}
	for setup, want := range map[run.Setup]bool{
		{Run: "go mod download", Refresh: "go mod download all"}: true,
		{Run: "go mod download && go mod verify"}:                true,
		{Run: "go mod download && npm ci"}:                       false,
		{Run: "go mod download", Refresh: "npm install"}:         false,
		{Run: "go mod download\ngo generate ./..."}:              false,
		{Run: "go mod download; make"}:                           false,
	} {
		if got := toolchain.GoProxyStorage(setup, public) != nil; got != want {
			t.Errorf("%+v reaches the storage: %t", setup, got)
		}
		if hosts := toolchain.GoProxyStorage(setup, nil); hosts != nil {
			t.Errorf("%+v reaches %v without the public proxy", setup, hosts)
		}
	}
}
