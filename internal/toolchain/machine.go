package toolchain

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"pawl/internal/disk"
)

var (
	tools          = Collect(func(t *Toolchain) []string { return t.Programs.Tools })
	setupTools     = Collect(func(t *Toolchain) []string { return t.Programs.FromSetup })
	installMarkers = Collect(func(t *Toolchain) []string { return t.Installation.InstallMarkers })
	packageDirs    = Collect(func(t *Toolchain) []string { return t.Installation.PackageDirs })
)

// Machine is what a sandbox gets from the user's machine, so that toolchains work in it.
type Machine struct {
	// Env holds the variables that choose toolchains and the locale. None of them is a secret.
	Env Env
	// Readable are the directories in which toolchains are installed. They hold no private files.
	Readable []string
	// Hidden are the exceptions to that: files inside an installation that a sandbox must not show.
	Hidden []string
	// Modules are the modules that the repository depends on. They decide which hosts of private modules it gets.
	Modules []string

	user User
	// excluded lists the directories that are completely hidden from a sandbox.
	excluded []string
}

// InspectMachine finds the toolchains in the user's environment. A sandbox gets nothing inside the excluded
// directories, such as the user's checkout, and no directory that contains one of them.
func InspectMachine(env Env, excluded ...string) Machine {
	m := Machine{Env: Env{"LANG": "C.UTF-8"}, user: loadUser(env, runtime.GOOS), excluded: excluded}
	m.Env["PATH"] = m.exposePath(env["PATH"])
	for _, t := range all {
		m.exposeInstallation(t.Installation, env)
	}
	for _, name := range tools {
		if file, ok := disk.LookPath(name, m.Env["PATH"]); ok {
			for _, dir := range installationOf(file) {
				m.expose(dir)
			}
		}
	}
	return m
}

// loadUser completes the user's environment with the variables that toolchains have stored.
func loadUser(env Env, goos string) User {
	user := User{Env: Env{}, Home: env["HOME"], onMac: goos == "darwin"}
	maps.Copy(user.Env, env)
	if target, err := filepath.EvalSymlinks(user.Home); err == nil {
		user.Home = target
	}
	for _, t := range all {
		if stored := t.Installation.StoredVariables; stored != nil {
			for name, value := range stored(user) {
				user.Env[name] = cmp.Or(user.Env[name], value)
			}
		}
	}
	return user
}

// exposePath exposes the directories of the user's PATH, and returns the PATH of a sandbox.
func (m *Machine) exposePath(userPath string) string {
	var dirs []string
	for _, dir := range filepath.SplitList(userPath) {
		if m.expose(filepath.Clean(dir)) {
			dirs = append(dirs, dir)
		}
	}
	for i, dir := range dirs {
		// A sandbox does not have the symbolic links above the directories that it exposes. Under any path but the
		// real one, the relative links inside a directory would therefore lead elsewhere.
		if target, err := filepath.EvalSymlinks(dir); err == nil && m.expose(target) {
			dirs[i] = target
		}
	}
	return strings.Join(dirs, ":")
}

// exposeInstallation adds the variables and the directories of one toolchain. Only the process's environment chooses
// the directories: a variable that a toolchain has stored in a file must not widen what a sandbox can read.
func (m *Machine) exposeInstallation(rules InstallationRules, processEnv Env) {
	for _, name := range rules.Variables {
		if value := m.user.Env[name]; value != "" {
			m.Env[name] = value
		}
	}
	for name, usual := range rules.Managers {
		if dir := cmp.Or(processEnv[name], m.user.inHome(usual)); m.expose(dir) {
			m.Env[name] = dir
		}
	}
	if rules.Hidden != nil {
		m.Hidden = append(m.Hidden, rules.Hidden(m.user)...)
	}
	if rules.Dirs != nil {
		for _, dir := range rules.Dirs(User{Env: processEnv, Home: m.user.Home, onMac: m.user.onMac}) {
			m.expose(dir)
		}
	}
}

// expose makes a directory readable if that is safe, and reports whether it is.
func (m *Machine) expose(dir string) bool {
	if !m.mayExpose(dir) {
		return false
	}
	if !slices.Contains(m.Readable, dir) {
		m.Readable = append(m.Readable, dir)
	}
	return true
}

func (m Machine) mayExpose(path string) bool {
	target, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(path) || m.user.holdsPrivateFiles(target) {
		return false
	}
	return !slices.ContainsFunc(m.excluded, func(dir string) bool {
		return disk.Within(dir, target) || disk.Within(target, dir)
	})
}

// holdsPrivateFiles reports whether a directory holds the user's own files, or those of the whole system,
// in addition to any programs.
func (u User) holdsPrivateFiles(dir string) bool {
	private := []string{"/usr", "/opt", "/tmp", "/etc", "/var", "/private", "/private/tmp", "/private/etc", "/private/var"}
	for _, name := range []string{
		".local", ".local/share", ".config", ".cache",
		"Library", "Library/Application Support", "Library/Preferences", "Library/Caches",
	} {
		private = append(private, u.inHome(name))
	}
	for _, t := range all {
		if dirs := t.Installation.PrivateDirs; dirs != nil {
			private = append(private, dirs(u)...)
		}
	}
	return disk.Within(dir, u.Home) || slices.Contains(private, dir)
}

// PathsFor returns the paths that a sandbox must be able to read to run a shell command. Those are the installations of
// the programs that it finds on PATH, and the programs that it specifies by an absolute path.
func (m Machine) PathsFor(command string) []string {
	invoked := ParseCommand(command)
	var paths []string
	for _, name := range invoked.Programs {
		if file, ok := disk.LookPath(name, m.Env["PATH"]); ok {
			paths = append(paths, installationOf(file)...)
		}
	}
	for _, file := range invoked.Absolute {
		if isProgram(file) {
			paths = append(paths, file)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !m.mayExpose(path) })
}

// Installed reports whether a sandbox will find a program.
func (m Machine) Installed(program string) bool {
	_, ok := disk.LookPath(program, m.Env["PATH"])
	return ok
}

// IsTool reports whether the machine must provide a program, because setup does not install it.
func IsTool(program string) bool {
	return slices.Contains(tools, program) && !slices.Contains(setupTools, program)
}

// isProgram checks a file's content as well as its mode, because some file systems mark every file as executable.
func isProgram(path string) bool {
	file, err := disk.OpenRegular(os.OpenFile, path, os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Mode()&0o111 == 0 {
		return false
	}
	magic := make([]byte, 4)
	if _, err := file.Read(magic); err != nil {
		return false
	}
	const elf, machO, universalMachO = "\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"
	return string(magic[:2]) == "#!" || slices.Contains([]string{elf, machO, universalMachO}, string(magic))
}

// installationOf returns the directories that a program may need.
func installationOf(file string) []string {
	target, err := filepath.EvalSymlinks(file)
	if err != nil {
		return nil
	}
	dirs := []string{filepath.Dir(target)}
	for _, name := range packageDirs {
		if parent, _, ok := strings.Cut(target, "/"+name+"/"); ok {
			dirs = append(dirs, parent+"/"+name)
		}
	}
	// A bin directory may just as well be part of a private project. An installation has libraries beside it.
	for _, program := range []string{file, target} {
		prefix := filepath.Dir(filepath.Dir(program))
		exists := func(marker string) bool {
			found, _ := filepath.Glob(filepath.Join(prefix, marker)) // A prefix that is no valid pattern is left out.
			return len(found) > 0
		}
		if slices.ContainsFunc(installMarkers, exists) {
			dirs = append(dirs, prefix)
		}
	}
	return dirs
}
