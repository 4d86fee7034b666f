package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"pawl/internal/testenv"
)

func TestOnlyAnInstallationOfDeveloperToolsBecomesReadable(t *testing.T) {
	for developer, want := range map[string]string{
		"/Applications/Xcode_16.4.app/Contents/Developer": "/Applications/Xcode_16.4.app",
		"/Library/Developer/CommandLineTools":             "/Library/Developer/CommandLineTools",
		"/Users/me":                                       "",
		"":                                                "",
	} {
		if got := (macTools{developer: developer}).installation(); got != want {
			t.Errorf("%q: got %q, want %q", developer, got, want)
		}
	}
}

func TestTheRealToolsComeJustBeforeTheirShims(t *testing.T) {
	env := []string{"PATH=/brew/bin:/usr/bin:/bin", "SDKROOT=/mine"}
	got := macTools{developer: "/dev", sdk: "/sdk"}.adaptEnv(env, "/t")
	want := []string{
		"DEVELOPER_DIR=/dev", "SDKROOT=/sdk",
		"PATH=/brew/bin:/t/.pawl-bin:/dev/usr/bin:/dev/Toolchains/XcodeDefault.xctoolchain/usr/bin:/usr/bin:/bin",
		"SDKROOT=/mine",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got := (macTools{}).adaptEnv(env, "/t"); got[0] != "PATH=/brew/bin:/t/.pawl-bin:/usr/bin:/bin" {
		t.Errorf("without developer tools, got %q", got)
	}
}

func TestTheMktempWrapperSuppliesATemplateInTheTemporaryDirectory(t *testing.T) {
	temp, elsewhere := testenv.Dir(t, nil), testenv.Dir(t, nil)
	testenv.Must(t, os.Symlink(elsewhere, filepath.Join(temp, wrapperDir)))
	testenv.Must(t, writeMktempWrapper(temp))
	if entries, _ := os.ReadDir(elsewhere); len(entries) > 0 {
		t.Error("the wrapper was written through a link")
	}
	for command, want := range map[string]string{
		`f=$(mktemp); test -f "$f"`:               temp + `/tmp\.\w{10}`,
		`f=$(mktemp --directory); test -d "$f"`:   temp + `/tmp\.\w{10}`,
		`f=$(mktemp -qdt 'my app'); test -d "$f"`: temp + `/my app\.\w{10}`,
		`f=$(mktemp -d here.XXXX); test -d "$f"`:  `here\.\w{4}`,
	} {
		cmd := exec.CommandContext(t.Context(), "/bin/sh", "-ec", command+`; printf %s "$f"`)
		cmd.Dir = elsewhere
		cmd.Env = macTools{}.adaptEnv([]string{"PATH=/usr/bin:/bin", "TMPDIR=" + temp}, temp)
		if got, err := cmd.CombinedOutput(); err != nil || !regexp.MustCompile("^"+want+"$").Match(got) {
			t.Errorf("%s: got %q, %v", command, got, err)
		}
	}
}
