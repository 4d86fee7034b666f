package toolchain

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/disk"
)

// Env is a set of environment variables.
type Env map[string]string

// ParseEnv reads NAME=VALUE entries.
func ParseEnv(entries []string) Env {
	env := Env{}
	for _, entry := range entries {
		if name, value, ok := strings.Cut(entry, "="); ok {
			env[name] = value
		}
	}
	return env
}

// List returns NAME=VALUE entries in order.
func (e Env) List() []string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(e)) {
		entries = append(entries, name+"="+e[name])
	}
	return entries
}

// Machine is what a sandbox takes from the user's machine so that toolchains work in it.
type Machine struct {
	// Env holds no secret.
	Env Env
	// Readable are the toolchains, none of them a folder of private files.
	Readable []string
	// Modules are the Go modules that the repository names. They select among the patterns of GOPRIVATE.
	Modules []string

	user Env
	home string
	// private are folders of which nothing is taken.
	private []string
}

// managers keep toolchains in a folder that they find through HOME, which a sandbox replaces.
var managers = map[string]string{
	"RUSTUP_HOME":   ".rustup",
	"PYENV_ROOT":    ".pyenv",
	"RBENV_ROOT":    ".rbenv",
	"NODENV_ROOT":   ".nodenv",
	"GOENV_ROOT":    ".goenv",
	"VOLTA_HOME":    ".volta",
	"ASDF_DATA_DIR": ".asdf",
	"MISE_DATA_DIR": ".local/share/mise",
}

// programs need the whole installation that they are part of, not only their own folder.
var programs = strings.Fields("go node npm npx pnpm yarn corepack python3 python uv poetry cargo rustc make git cc java mvn ruby")

// passed are the variables that choose a toolchain or a locale.
var passed = strings.Fields(`LANG LC_ALL TZ USER LOGNAME GOROOT GOFLAGS GOTOOLCHAIN GOEXPERIMENT CGO_ENABLED CC CXX
	JAVA_HOME RUSTUP_TOOLCHAIN PYENV_VERSION`)

// Survey looks at the user's environment. Nothing inside the private folders,
// such as the user's checkout, is taken, nor anything that holds one of them.
func Survey(user Env, private ...string) Machine {
	m := Machine{user: maps.Clone(user), home: user["HOME"], private: private, Env: Env{"LANG": "C.UTF-8"}}
	if target, err := filepath.EvalSymlinks(m.home); err == nil {
		m.home = target
	}
	m.loadGoSettings()
	for _, name := range passed {
		if value := m.user[name]; value != "" {
			m.Env[name] = value
		}
	}
	take := func(dir string) bool {
		ok := m.mayTake(dir)
		if ok && !slices.Contains(m.Readable, dir) {
			m.Readable = append(m.Readable, dir)
		}
		return ok
	}

	path := slices.DeleteFunc(filepath.SplitList(user["PATH"]), func(dir string) bool { return !take(filepath.Clean(dir)) })
	for i, dir := range path {
		// A sandbox has no links above what it holds, so those in the folder itself would lead elsewhere.
		if target, err := filepath.EvalSymlinks(dir); err == nil && take(target) {
			path[i] = target
		}
	}
	m.Env["PATH"] = strings.Join(path, ":")
	for name, dir := range managers {
		if dir := cmp.Or(user[name], filepath.Join(m.home, dir)); take(dir) {
			m.Env[name] = dir
		}
	}
	for _, dir := range []string{user["GOROOT"], user["JAVA_HOME"], filepath.Join(m.home, ".local/share/uv/python")} {
		take(dir)
	}
	for _, name := range programs {
		if file, ok := disk.Program(name, m.Env["PATH"]); ok {
			for _, dir := range installation(file) {
				take(dir)
			}
		}
	}
	return m
}

func (m Machine) mayTake(dir string) bool {
	target, err := filepath.EvalSymlinks(dir)
	return err == nil && filepath.IsAbs(dir) && !m.personal(target) &&
		!slices.ContainsFunc(m.private, func(p string) bool { return disk.Within(p, target) || disk.Within(target, p) })
}

// Needs returns what a sandbox must be able to read to run a shell command: the installations
// of its programs on PATH and, of those that it names by their path, each file that is a program.
func (m Machine) Needs(command string) (paths []string) {
	invoked := Invokes(command)
	for _, name := range invoked.Programs {
		if file, ok := disk.Program(name, m.Env["PATH"]); ok {
			paths = append(paths, installation(file)...)
		}
	}
	paths = append(paths, slices.DeleteFunc(invoked.Absolute, func(file string) bool { return !isProgram(file) })...)
	return slices.DeleteFunc(paths, func(path string) bool { return !m.mayTake(path) })
}

// isProgram goes by a file's content too, as some file systems mark every file as executable.
func isProgram(path string) bool {
	file, err := disk.OpenRegular(os.OpenFile, path, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 4)
	info, statErr := file.Stat()
	_, err = file.Read(start)
	return errors.Join(err, statErr) == nil && info.Mode()&0o111 != 0 && (string(start[:2]) == "#!" || string(start) == "\x7fELF")
}

// personal reports whether a folder holds the user's own files, or the whole system's, beside any programs.
func (m Machine) personal(dir string) bool {
	cargo := cmp.Or(m.user["CARGO_HOME"], filepath.Join(m.home, ".cargo"))
	shared := []string{"/usr", "/opt", "/tmp", "/etc", "/var", cargo}
	for _, name := range []string{".local", ".local/share", ".config", ".cache"} {
		shared = append(shared, filepath.Join(m.home, name))
	}
	return disk.Within(dir, m.home) || slices.Contains(shared, dir)
}

// installation returns the folders that a program may need.
func installation(file string) []string {
	target, err := filepath.EvalSymlinks(file)
	if err != nil {
		return nil
	}
	dirs := []string{filepath.Dir(target)}
	if modules, _, ok := strings.Cut(target, "/node_modules/"); ok {
		dirs = append(dirs, modules+"/node_modules")
	}
	// A bin folder may as well be part of a project. An installation has libraries beside it.
	for _, program := range []string{file, target} {
		prefix := filepath.Dir(filepath.Dir(program))
		for _, mark := range []string{"pkg/tool", "pyvenv.cfg", "conda-meta", "lib/node_modules", "lib/rustlib", "lib/python3*", "lib/cli.js", "lib/ruby", "lib/modules", "libexec", "boot/plexus*"} {
			if found, _ := filepath.Glob(filepath.Join(prefix, mark)); len(found) > 0 {
				dirs = append(dirs, prefix)
			}
		}
	}
	return dirs
}

// loadGoSettings adds what `go env -w` has stored, under the variables that are set.
func (m Machine) loadGoSettings() {
	stored, _ := os.ReadFile(cmp.Or(m.user["GOENV"], filepath.Join(m.configHome(), "go/env"))) // Most users have none.
	for name, value := range ParseEnv(strings.Split(string(stored), "\n")) {
		m.user[name] = cmp.Or(m.user[name], value)
	}
}

func (m Machine) configHome() string {
	return cmp.Or(m.user["XDG_CONFIG_HOME"], filepath.Join(m.home, ".config"))
}

// Installed reports whether a sandbox will find a program.
func (m Machine) Installed(program string) bool {
	_, ok := disk.Program(program, m.Env["PATH"])
	return ok
}

// IsTool reports whether a program is one that the machine must provide, as opposed to one that setup installs.
func IsTool(program string) bool { return program != "python" && slices.Contains(programs, program) }
