package git

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/disk"
)

// settingsPattern matches the keys of the user's configuration that [settings.set] reads.
const settingsPattern = `core\.(autocrlf|eol|attributesfile)|filter\..*|lfs\.(storage|extension\..*)`

// maxAttributesFileBytes is the size of the largest file of attributes that is read.
const maxAttributesFileBytes = 1 << 20

// settings are the parts of the user's git configuration that decide how files are checked out and committed.
type settings struct {
	// autoCRLF is "true", "input" or "".
	autoCRLF string
	// eol is "crlf" or "".
	eol            string
	attributesFile string
	filters        map[string]filterDriver
	lfsStorage     string
	// lfsExtensions is true if Git LFS passes content through further programs.
	lfsExtensions bool
}

// set applies one entry in the output of `git config -z`. A later entry overrides an earlier one.
func (s *settings) set(entry string) {
	key, value, hasValue := strings.Cut(entry, "\n")
	isTrue := !hasValue || !slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(value))
	switch {
	case key == "core.autocrlf" && strings.EqualFold(value, "input"):
		s.autoCRLF = "input"
	case key == "core.autocrlf" && isTrue:
		s.autoCRLF = "true"
	case key == "core.autocrlf":
		s.autoCRLF = ""
	case key == "core.eol" && strings.EqualFold(value, "crlf"):
		s.eol = "crlf"
	case key == "core.eol":
		s.eol = ""
	case key == "core.attributesfile":
		s.attributesFile = value
	case key == "lfs.storage":
		s.lfsStorage = value
	case strings.HasPrefix(key, "lfs."):
		s.lfsExtensions = true
	default:
		s.setFilter(strings.TrimPrefix(key, "filter."), value, isTrue)
	}
}

// setFilter applies a key of the form NAME.FIELD.
func (s *settings) setFilter(key, value string, isTrue bool) {
	dot := strings.LastIndexByte(key, '.')
	if dot < 0 {
		return
	}
	driver := s.filters[key[:dot]]
	switch key[dot+1:] {
	case "clean":
		driver.clean = value
	case "smudge":
		driver.smudge = value
	case "process":
		driver.process = value
	case "required":
		driver.required = isTrue
	}
	if s.filters == nil {
		s.filters = map[string]filterDriver{}
	}
	s.filters[key[:dot]] = driver
}

// userRules are the rules for converting files that the user has set outside of .gitattributes files.
// They name no program.
type userRules struct {
	autoCRLF, eol string
	// global and local are the attributes for all repositories, and those in the repository's info/attributes.
	global, local string
}

// userRules reads the user's rules.
func (r *Repo) userRules() userRules {
	read := func(file string) string {
		data, _ := disk.ReadFile(os.OpenFile, file, maxAttributesFileBytes) // Both files are optional.
		return string(data)
	}
	home := r.git.getenv("HOME")
	configHome := cmp.Or(r.git.getenv("XDG_CONFIG_HOME"), home+"/.config")
	global := cmp.Or(r.settings.attributesFile, filepath.Join(configHome, "git/attributes"))
	if rest, inHome := strings.CutPrefix(global, "~/"); inHome {
		global = filepath.Join(home, rest)
	}
	return userRules{
		autoCRLF: r.settings.autoCRLF,
		eol:      r.settings.eol,
		global:   read(resolvePath(r.Root, global)),
		local:    read(filepath.Join(r.commonDir, "info/attributes")),
	}
}

// gitDirFiles returns the files that make a git directory follow the rules. config is the rest of its configuration.
func (u userRules) gitDirFiles(gitDir, config string) map[string]string {
	files := map[string]string{"info/attributes": u.local, "config": config + "[core]\n"}
	if u.autoCRLF != "" {
		files["config"] += "\tautocrlf = " + u.autoCRLF + "\n"
	}
	if u.eol != "" {
		files["config"] += "\teol = " + u.eol + "\n"
	}
	if u.global != "" {
		const name = "info/global-attributes"
		files[name] = u.global
		files["config"] += "\tattributesFile = " + quoteConfig(filepath.Join(gitDir, name)) + "\n"
	}
	return files
}

// quoteConfig returns a value in the syntax of git's configuration files.
func quoteConfig(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value) + `"`
}

// resolvePath returns a path as it is if it is absolute, and otherwise joined to dir.
func resolvePath(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
