package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSeatbeltProfile(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	odd := filepath.Join(dir, `")(allow default`)
	if err != nil || os.Mkdir(odd, 0o700) != nil || os.Symlink(odd, dir+"/link") != nil {
		t.Fatal("no folders", err)
	}
	profile, parameters := seatbeltProfile(Spec{Readable: []string{dir + "/link", dir + "/absent"}, Temp: dir, ports: []int{4321}})
	const want = `(allow file-read* file-map-executable (subpath (param "P0")))
(allow file-read* file-write* file-map-executable (subpath (param "P1")))
(allow network-bind network-outbound (subpath (param "P1")))
(allow network-outbound (remote tcp "localhost:4321"))
`
	if rules, _ := strings.CutPrefix(profile, seatbeltBase); rules != want || !slices.Equal(parameters, []string{"-DP0=" + odd, "-DP1=" + dir}) {
		t.Errorf("%s\n%q", rules, parameters)
	}
	open, _ := seatbeltProfile(Spec{Network: true})
	if !strings.HasPrefix(profile, "(version 1)\n(deny default)") || strings.Contains(seatbeltBase, "network") || !strings.Contains(open, `(remote ip "*:*")`) {
		t.Error("the network is open where it should be closed, or the reverse")
	}
	if strings.Count(open, "(") != strings.Count(open, ")") || strings.Contains(open, "/Users") {
		t.Error(open)
	}
}
