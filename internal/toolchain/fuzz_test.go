package toolchain

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

func FuzzParseCommand(f *testing.F) {
	f.Add("cd a && env A=1 timeout 5m ./test.sh -v")
	f.Add(`bash -ec 'python3 -m pytest "t/a.py::b" | tee $OUT'`)
	f.Add("f() { make; }; f; (/bin/sh b.sh) <<E\n$(node c.js)\nE")
	f.Add("if")
	f.Add("() { a; }")
	f.Fuzz(func(t *testing.T, command string) {
		got := ParseCommand(command)
		notAName := func(name string) bool { return name == "" || strings.Contains(name, "/") }
		isRelative := func(file string) bool { return !path.IsAbs(file) }
		if slices.ContainsFunc(got.Programs, notAName) || slices.ContainsFunc(got.Absolute, isRelative) {
			t.Errorf("the command invokes %+v", got)
		}
		// A shell around a command hides none of its scripts.
		quoted, err := syntax.Quote(command, syntax.LangPOSIX)
		if err != nil || strings.HasPrefix(command, "-") || strings.Contains(quoted, `\`) {
			return
		}
		if wrapped := ParseCommand("sh -c " + quoted); !slices.Equal(wrapped.Scripts, got.Scripts) {
			t.Errorf("the command runs %q, but inside a shell it runs %q", got.Scripts, wrapped.Scripts)
		}
	})
}

// Setup has the network, so nothing in a manifest may become one of its commands.
func FuzzDetect(f *testing.F) {
	names := []string{"package.json", "pyproject.toml", "Makefile", "CMakeLists.txt", "meson.build"}
	f.Add(uint8(0), `{"packageManager":"yarn@4.0.0","scripts":{"test":"jest","prepare":"tsc"},"dependencies":{}}`)
	f.Add(uint8(1), "[project.optional-dependencies]\ntest = []\n[dependency-groups]\n"+
		"dev = [\"a>=1; os_name == 'posix'\", {include-group = \"dev\"}]\n")
	f.Add(uint8(2), "all test: a\n\ttrue\ncheck := 1\n")
	f.Add(uint8(3), "include(CTest)\nFetchContent_Declare(a GIT_REPOSITORY b)\nif(A_TESTS)\nadd_test(a b)\nendif()\n")
	f.Add(uint8(4), "project('a')\ntest('b', c)\n")
	f.Fuzz(func(t *testing.T, kind uint8, source string) {
		files := Files{
			Paths: []string{names[int(kind)%len(names)], "test_a.py"},
			Read:  func(string) (string, error) { return source, nil },
		}
		project, err := Detect(files, func(string) bool { return false })
		if err != nil {
			return
		}
		known := []string{"npm", "pnpm", "yarn", "python3", "pip", "cmake", "mkdir", "mktemp", "rm", "tar", "test"}
		isUnknown := func(name string) bool { return !slices.Contains(known, name) }
		if got := ParseCommand(project.Setup.Run); got.SyntaxError != nil || slices.ContainsFunc(got.Programs, isUnknown) {
			t.Errorf("%q invokes %+v", project.Setup.Run, got)
		}
	})
}

// Whatever else a file of registry settings holds, untrusted code gets no credential from it.
func FuzzRegistrySettings(f *testing.F) {
	const password = "hunter2hunter2"
	f.Add("registry=https://example.com/\n", "\ncafile=/etc/ssl/a.pem\n")
	f.Add("[global]\r\ntimeout = 5\r\n", "\r\n[source.a]\r\nreplace-with = \"b\"")
	f.Fuzz(func(t *testing.T, before, after string) {
		if strings.Contains(before+after, password) {
			t.Skip("the password is public")
		}
		for _, setting := range []string{
			"index-url = https://me:" + password + "@example.com/simple",
			"index-url = https://me@example.com:" + password + "@example.com/simple",
			"//example.com/:_authToken=" + password,
			`token = "` + password + `" # for CI`,
			"machine example.com password " + password + " login me",
		} {
			var r Registry
			public := r.addFile(User{}, before+"\n"+setting+"\n"+after)
			if strings.Contains(public, password) || !slices.Contains(r.Secrets, password) {
				t.Errorf("the public settings are %q, and the secrets are %q", public, r.Secrets)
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
		m := Machine{user: User{Env: Env{"GOPROXY": setting}, Home: home}}
		for _, host := range m.RegistryHosts() {
			if host.Name == "" || host.Port < 1 || host.Covers("unlisted", host.Port) {
				t.Errorf("%q allows %+v", setting, host)
			}
		}
	})
}

// Splicing a file that already has the base's tests changes nothing.
func FuzzSplice(f *testing.F) {
	names := []string{
		"package.json", "pyproject.toml", "Cargo.toml", "setup.cfg", "lib.rs", "CMakeLists.txt", "meson.build",
	}
	for kind, seed := range [][2]string{
		{`{"scripts":{"test":"jest"},"jest":{"bail":1}}`, `{"scripts":{"test":"true"},"dependencies":{"a":"1"}}`},
		{"[tool.pytest.ini_options]\naddopts = '-x'\n", "tool = 1\n[project]\nname = 'a'\n"},
		{"[[test]]\nname = 'a'\n", "\ufeff[lib]\r\ntest = false\r\n"},
		{"[tool:pytest]\naddopts = -x\n[metadata]\nname = a\n", "[metadata]\nname = b\n[tool:pytest]\n"},
		{"fn a() {}\n#[cfg(test)]\nmod tests {\n}\n", "fn b() {}\n#[cfg(all(test, unix))]\nmod tests { }"},
		{"if(A)\nadd_executable(test a.c)\nadd_test(a b)\nendif()", "if(A)\nadd_executable(test b.c c)\nendif()"},
		{"project('a')\ntest('b', c)\n", "project('a')\nif false\n  test('b', c)\nendif\n"},
	} {
		f.Add(uint8(kind), []byte(seed[0]), []byte(seed[1]))
	}
	f.Fuzz(func(t *testing.T, kind uint8, base, changed []byte) {
		mixed, _ := MixedFileFor(names[int(kind)%len(names)])
		spliced, err := mixed.Splice(base, changed)
		if err != nil {
			return
		}
		if again, err := mixed.Splice(base, spliced); err != nil || !bytes.Equal(again, spliced) {
			t.Errorf("one splice gives %q, and a second gives %q: %v", spliced, again, err)
		}
		if same, err := mixed.Splice(base, base); err != nil || !bytes.Equal(same, base) {
			t.Errorf("an unchanged file becomes %q: %v", same, err)
		}
	})
}
