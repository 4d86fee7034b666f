package workspace_test

import (
	"os"
	"path/filepath"
	"testing"

	"pawl/internal/testenv"
	"pawl/internal/toolchain"
	"pawl/internal/workspace/workspacetest"
)

func TestGoModulesAreDownloadedBeforeAnyOtherPartOfSetup(t *testing.T) {
	t.Parallel()
	f := workspacetest.New(t, files{"go.mod": ""})
	if !f.Config.Sandbox.CanForwardPorts() {
		testenv.Missing(t, "a sandbox that can limit setup to some hosts")
	}
	// This stand-in records that it has run, and makes no connection.
	tools := testenv.Dir(t, files{"bin/go": "#!/bin/sh\necho go >> order\n"})
	testenv.Must(t, os.Chmod(filepath.Join(tools, "bin/go"), 0o755))
	f.Config.Machine = toolchain.InspectMachine(toolchain.Env{
		"HOME": t.TempDir(),
		"PATH": filepath.Join(tools, "bin") + ":" + os.Getenv("PATH"),
	})
	f.Spec.Setup.Run = "echo scripts >> order && go mod download"

	w := f.Lease().Check
	testenv.Must(t, w.Prepare(t.Context(), f.Commit(files{"go.mod": "module a"})))
	got, err := os.ReadFile(filepath.Join(w.Dir, "order"))
	if want := "go\nscripts\ngo\n"; string(got) != want {
		t.Errorf("the order is %q (%v), want %q", got, err, want)
	}
}
