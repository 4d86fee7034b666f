package toolchain

import (
	"path"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

func FuzzInvokes(f *testing.F) {
	for _, s := range []string{
		"cd a && env A=1 timeout 5m ./test.sh -v", `bash -ec 'python3 -m pytest "t/a.py::b" | tee $OUT'`, "f() { make; }; f; (/bin/sh b.sh) <<E\n$(node c.js)\nE", "if", "() { a; }",
	} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, command string) {
		got := Invokes(command)
		if slices.ContainsFunc(got.Programs, func(name string) bool { return name == "" || strings.Contains(name, "/") }) ||
			slices.ContainsFunc(got.Absolute, func(file string) bool { return !path.IsAbs(file) }) {
			t.Errorf("it invokes %+v", got)
		}
		// A shell around a command hides none of its scripts.
		quoted, err := syntax.Quote(command, syntax.LangPOSIX)
		if err != nil || strings.HasPrefix(command, "-") || strings.Contains(quoted, `\`) {
			return
		}
		if wrapped := Invokes("sh -c " + quoted); !slices.Equal(wrapped.Scripts, got.Scripts) {
			t.Errorf("it runs %q, and within a shell %q", got.Scripts, wrapped.Scripts)
		}
	})
}

func FuzzDetect(f *testing.F) {
	names := []string{"package.json", "pyproject.toml", "Makefile"}
	f.Add(uint8(0), `{"packageManager":"yarn@4.0.0","scripts":{"test":"jest","prepare":"tsc"},"dependencies":{}}`)
	f.Add(uint8(1), "[project.optional-dependencies]\ntest = []\n[dependency-groups]\ndev = [\"a>=1; os_name == 'posix'\", {include-group = \"dev\"}]\n")
	f.Add(uint8(2), "all test: a\n\ttrue\ncheck := 1\n")
	f.Fuzz(func(t *testing.T, kind uint8, source string) {
		files := Files{Paths: []string{names[int(kind)%len(names)], "test_a.py"}, Read: func(string) (string, error) { return source, nil }}
		project, err := Detect(files, func(string) bool { return false })
		if err != nil {
			return
		}
		// Setup has the network, so nothing in a manifest may become a command of it.
		known := []string{"npm", "pnpm", "yarn", "python3", "pip"}
		if got := Invokes(project.Setup.Run); got.Unreadable != nil || slices.ContainsFunc(got.Programs, func(name string) bool { return !slices.Contains(known, name) }) {
			t.Errorf("%q invokes %+v", project.Setup.Run, got)
		}
	})
}

// Whatever else a file of registry settings holds, code that is not trusted gets no credential from it.
func FuzzRegistrySettings(f *testing.F) {
	const password = "hunter2hunter2"
	f.Add("registry=https://example.com/\n", "\ncafile=/etc/ssl/a.pem\n")
	f.Add("[global]\r\ntimeout = 5\r\n", "\r\n[source.a]\r\nreplace-with = \"b\"")
	f.Fuzz(func(t *testing.T, before, after string) {
		if strings.Contains(before+after, password) {
			t.Skip("the password is public")
		}
		for _, setting := range []string{
			"index-url = https://me:" + password + "@example.com/simple", "index-url = https://me@example.com:" + password + "@example.com/simple",
			"//example.com/:_authToken=" + password, `token = "` + password + `" # for CI`, "machine example.com password " + password + " login me",
		} {
			var r Registry
			public := r.readFile(Machine{}, before+"\n"+setting+"\n"+after)
			if strings.Contains(public, password) || !slices.Contains(r.Secrets, password) {
				t.Errorf("the public settings are %q, and the secrets %q", public, r.Secrets)
			}
		}
	})
}

func FuzzRegistryHosts(f *testing.F) {
	f.Add("https://a.example.com:8443/go,https://me:secret@B.example.com|direct")
	f.Add("http://[::1]:3000")
	f.Add("http://:8080,http://#,https://*")
	home := f.TempDir()
	f.Fuzz(func(t *testing.T, setting string) {
		m := Machine{user: Env{"GOPROXY": setting}, home: home}
		for _, host := range m.RegistryHosts() {
			if host.Name == "" || host.Port < 1 || host.Covers("unlisted", host.Port) {
				t.Errorf("%q allows %+v", setting, host)
			}
		}
	})
}
