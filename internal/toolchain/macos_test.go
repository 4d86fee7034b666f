package toolchain

import (
	"testing"

	"pawl/internal/testenv"
)

func TestSettingsAreFoundWhereAMacKeepsThem(t *testing.T) {
	home := testenv.Dir(t, map[string]string{
		"Library/Application Support/go/env":             "GOPRIVATE=mac.test\n",
		"Library/Application Support/pip/pip.conf":       "mac",
		"Library/Application Support/pypoetry/auth.toml": "mac",
		"Library/Preferences/pnpm/rc":                    "mac",
		".config/go/env":                                 "GOPRIVATE=linux.test\n",
		".config/pip/pip.conf":                           "linux",
		".config/pypoetry/auth.toml":                     "linux",
		".config/pnpm/rc":                                "linux",
		".config/uv/uv.toml":                             "both",
	})
	for goos, want := range map[string]string{"darwin": "mac", "linux": "linux"} {
		m := Machine{Env: Env{}, user: loadUser(Env{"HOME": home}, goos)}
		r := m.Registry(true)
		for _, name := range []string{"pip/pip.conf", "pypoetry/auth.toml", "pnpm/rc"} {
			if got := r.Files[".config/"+name]; got != want {
				t.Errorf("%s: %s is %q", goos, name, got)
			}
		}
		if r.Env["GOPRIVATE"] != want+".test" || r.Files[".config/uv/uv.toml"] != "both" {
			t.Errorf("%s: got %v and %v", goos, r.Env, r.Files)
		}
		env := m.CommandEnv(Layout{Home: "/h"}, true)
		redirected := env["XDG_CONFIG_HOME"] == "/h/.config" && env["POETRY_CONFIG_DIR"] == "/h/.config/pypoetry"
		if redirected != (goos == "darwin") {
			t.Errorf("%s: commands get %v", goos, env)
		}
	}
}

func TestAMacsPrivateDirectoriesAndProgramsAreRecognized(t *testing.T) {
	user := User{Home: "/Users/me"}
	for dir, want := range map[string]bool{
		"/private/tmp": true, "/Users/me/Library": true, "/Users/me/Library/Application Support": true,
		"/Users/me/Library/pnpm": false,
	} {
		if user.holdsPrivateFiles(dir) != want {
			t.Errorf("%s: want %t", dir, want)
		}
	}
	dir := testenv.Dir(t, map[string]string{"thin": "\xcf\xfa\xed\xfe", "universal": "\xca\xfe\xba\xbe", "text": "text"})
	testenv.Sh(t, dir, "chmod +x *")
	if !isProgram(dir+"/thin") || !isProgram(dir+"/universal") || isProgram(dir+"/text") {
		t.Error("Mach-O files are not told from text")
	}
}
