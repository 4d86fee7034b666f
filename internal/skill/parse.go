package skill

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"pawl/internal/disk"
	"pawl/internal/frontmatter"
	"pawl/internal/text"
)

// These limits come from the specification, and are in characters.
const (
	maxName          = 64
	maxDescription   = 1024
	maxCompatibility = 500
)

// maxFileBytes is the size of the largest SKILL.md that Pawl reads.
const maxFileBytes = 256 << 10

var validName = regexp.MustCompile(`^[\p{Ll}\p{Lo}\pN]+(-[\p{Ll}\p{Lo}\pN]+)*$`)

// read reads the skill at path, which may be a link. ok is false if path is not a directory with a SKILL.md.
func read(path string) (f Found, ok bool) {
	dir, _ := filepath.EvalSymlinks(path)
	entries, _ := os.ReadDir(dir)
	i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), "SKILL.md") })
	if i < 0 {
		return Found{}, false
	}
	f.Name = filepath.Base(path)
	f.File = filepath.Join(dir, entries[i].Name())
	if err := f.readHeader(filepath.Base(filepath.Dir(filepath.Dir(path))) == ".claude"); err != nil {
		f.Error = err.Error()
	}
	return f, true
}

// readFile returns the text of a file in a skill's directory.
func readFile(dir, name string) (string, error) {
	// The root keeps a link in the skill from leading to one of the user's other files.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	data, err := disk.ReadFile(root.OpenFile, name, maxFileBytes)
	if err != nil {
		return "", err
	}
	return text.Decode(data)
}

// readHeader fills in the skill from the front matter of its file. On entry, f.Name is the name of its directory.
// forClaude is true for a skill in Claude Code's directory, which does not need a description.
func (f *Found) readHeader(forClaude bool) error {
	source, err := readFile(filepath.Split(f.File))
	if err != nil {
		return err
	}
	fields, body, err := frontmatter.Read(source)
	if err != nil {
		return err
	}
	name, description := fields.String("name"), fields.String("description")
	if description == "" && forClaude {
		description = strings.TrimLeft(text.FirstLine(body, maxDescription), "# ")
		f.warn("it has no `description`, so its first line is used")
	}
	switch {
	case description == "" && len(fields) == 0:
		return errors.New("it must start with `name` and `description` between two lines of ---")
	case fields.Malformed("name"):
		return errors.New("its `name` is not YAML: put quotes around it")
	case description == "":
		return errors.New("it has no `description`, so no agent could tell when to use it")
	}
	dirName := f.Name
	f.Name = text.FirstLine(cmp.Or(name, dirName), 2*maxName)
	whole := []rune(strings.TrimSpace(description + " " + fields.String("when_to_use")))
	f.Description = string(whole[:min(len(whole), maxDescription)])
	f.OnlyIfNamed = fields.Bool("disable-model-invocation") || forbidsImplicitUse(filepath.Dir(f.File))
	f.checkPortable(fields, dirName)
	return nil
}

// forbidsImplicitUse reports whether a skill's settings for Codex keep a model from choosing the skill.
func forbidsImplicitUse(dir string) bool {
	source, err := readFile(dir, "agents/openai.yaml")
	var settings struct {
		Policy struct {
			Allow *bool `yaml:"allow_implicit_invocation"`
		}
	}
	if err != nil || yaml.Unmarshal([]byte(source), &settings) != nil {
		return false
	}
	return settings.Policy.Allow != nil && !*settings.Policy.Allow
}

// checkPortable warns about whatever a program that follows the specification may reject.
func (f *Found) checkPortable(fields frontmatter.Fields, dirName string) {
	for _, key := range fields.Keys() {
		if fields.Malformed(key) {
			f.warn("its `" + key + "` is not valid YAML, and so not portable: put quotes around the value")
		}
	}
	if name := fields.String("name"); name == "" {
		f.warn("it has no `name`, so the name of its directory is used")
	} else if name != dirName {
		f.warn("its name should match the name of its directory, " + dirName)
	}
	if !validName.MatchString(f.Name) || utf8.RuneCountInString(f.Name) > maxName {
		f.warn("a portable name has up to 64 lowercase letters, digits and single inner hyphens")
	}
	if utf8.RuneCountInString(fields.String("description")) > maxDescription {
		f.warn("its description is over 1,024 characters, and is cut there")
	}
	if utf8.RuneCountInString(fields.String("compatibility")) > maxCompatibility {
		f.warn("its `compatibility` is over 500 characters")
	}
}

func (f *Found) warn(warning string) { f.Warnings = append(f.Warnings, warning) }
