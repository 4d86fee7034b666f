package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pawl/internal/testenv"
)

func TestSeatbeltPathsAreParameters(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testenv.Must(t, err)
	odd := filepath.Join(dir, `")(allow default`)
	testenv.Must(t, os.Mkdir(odd, 0o700))
	testenv.Must(t, os.Symlink(odd, dir+"/link"))

	spec := Spec{Readable: []string{dir + "/link", dir + "/absent"}, Temp: dir, hostPorts: []int{4321}}
	profile, parameters := seatbeltProfile(spec, Seatbelt)
	const want = seatbeltBase + `(allow file-read* file-map-executable (subpath (param "P0")))
(allow file-read* file-write* file-map-executable (subpath (param "P1")))
(allow network-bind network-outbound (subpath (param "P1")))
(allow network-outbound (remote tcp "localhost:4321"))
`
	if profile != want || !slices.Equal(parameters, []string{"-DP0=" + odd, "-DP1=" + dir}) {
		t.Errorf("got the parameters %q and the profile:\n%s", parameters, profile)
	}
}

func TestSeatbeltDeniesAHiddenFileAfterAllowingItsDirectory(t *testing.T) {
	dir := testenv.Dir(t, map[string]string{"login": ""})
	profile, _ := seatbeltProfile(Spec{Readable: []string{dir}, Hidden: []string{dir + "/login"}}, Seatbelt)
	if !strings.Contains(profile, `(param "P0")))`+"\n"+`(deny file-read* (subpath (param "P1")))`) {
		t.Errorf("the profile is:\n%s", profile)
	}
}

func TestSeatbeltDeniesByDefault(t *testing.T) {
	if !strings.HasPrefix(seatbeltBase, "(version 1)\n(deny default)") || strings.Contains(seatbeltBase, "network") {
		t.Error("the base profile must deny the network")
	}
	profile, _ := seatbeltProfile(Spec{Network: true}, Seatbelt)
	if !strings.Contains(profile, `(remote ip "*:*")`) {
		t.Error("a profile with Network must allow the network")
	}
	if strings.Count(profile, "(") != strings.Count(profile, ")") || strings.Contains(profile, "/Users") {
		t.Errorf("the profile is unbalanced or exposes home directories:\n%s", profile)
	}
}

func TestSeatbeltOpensOnlyWhatWasAskedFor(t *testing.T) {
	xcode := testenv.Dir(t, map[string]string{"Xcode-beta.app/Contents/Info.plist": ""}) + "/Xcode-beta.app"
	for name, c := range map[string]struct {
		mode                   Mode
		spec                   Spec
		certificates, loopback bool
	}{
		"nothing":     {mode: Seatbelt},
		"the gateway": {mode: Seatbelt, spec: Spec{ForwardedPorts: []ForwardedPort{{}}}},
		"a proxy":     {mode: Seatbelt, spec: Spec{ForwardedPorts: []ForwardedPort{{IsProxy: true}}}, certificates: true},
		"the network": {mode: Seatbelt, spec: Spec{Network: true}, certificates: true},
		"loopback":    {mode: SeatbeltLoopback, loopback: true},
	} {
		c.spec.Temp = t.TempDir()
		cmd, err := seatbeltSandbox(c.mode, macTools{developer: xcode + "/Contents/Developer"}).command("/pawl", c.spec)
		testenv.Must(t, err)
		has := func(words string) bool { return strings.Contains(cmd.Args[2], words) }
		if has("trustd") != c.certificates || has("localhost:*") != c.loopback || has("*:*") != c.spec.Network ||
			!slices.Contains(cmd.Args, "-DP0="+xcode) {
			t.Errorf("%s: the command is %q", name, cmd.Args)
		}
	}
}
