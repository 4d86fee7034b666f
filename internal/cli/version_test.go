package cli

import (
	"runtime/debug"
	"testing"
)

func TestDevelopmentBuildUsesTheVersionThatGoRecorded(t *testing.T) {
	const commit = "0123456789abcdef0123456789abcdef01234567"
	stamped := []debug.BuildSetting{{Key: "vcs", Value: "git"}, {Key: "vcs.revision", Value: commit}}
	for _, c := range []struct {
		recorded        string
		settings        []debug.BuildSetting
		version, commit string
	}{
		{"v1.2.0", stamped, "1.2.0", commit},
		{"v1.2.1-0.20260101000000-0123456789ab+dirty", stamped, "1.2.1-0.20260101000000-0123456789ab+dirty", commit},
		{"(devel)", nil, "devel", ""},
		{"", nil, "devel", ""},
	} {
		b := describeBuild(&debug.BuildInfo{Main: debug.Module{Version: c.recorded}, Settings: c.settings})
		if b.Version != c.version || b.Commit != c.commit {
			t.Errorf("%q gives %+v", c.recorded, b)
		}
	}
}
