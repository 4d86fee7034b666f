package skill

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"pawl/internal/disk"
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

var (
	frontMatter = regexp.MustCompile(`(?ms)\A\s*---[ \t]*$(.*?)^---[ \t]*$(.*)\z`)
	// bareColon matches a line whose value has a colon and no quotes.
	bareColon = regexp.MustCompile(`(?m)^([\w-]+):[ \t]+([^\s"'|>\[{].*:(?:[ \t].*)?)$`)
	validName = regexp.MustCompile(`^[\p{Ll}\p{Lo}\pN]+(-[\p{Ll}\p{Lo}\pN]+)*$`)
)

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
	if err := f.readHeader(); err != nil {
		f.Error = err.Error()
	}
	return f, true
}

// splitFile returns the front matter and the body of a SKILL.md.
func splitFile(file string) (header, body string, err error) {
	// The root keeps a link in the skill from leading to one of the user's other files.
	root, err := os.OpenRoot(filepath.Dir(file))
	if err != nil {
		return "", "", err
	}
	defer root.Close()
	data, err := disk.ReadFile(root.OpenFile, filepath.Base(file), maxFileBytes)
	if err != nil {
		return "", "", err
	}
	source, err := text.Decode(data)
	if err != nil {
		return "", "", err
	}
	parts := frontMatter.FindStringSubmatch(source)
	if parts == nil {
		return "", "", errors.New("it must start with `name` and `description` between two lines of ---")
	}
	return parts[1], strings.TrimSpace(parts[2]), nil
}

// readHeader fills in the skill from the front matter of its file. On entry, f.Name is the name of its directory.
func (f *Found) readHeader() error {
	header, _, err := splitFile(f.File)
	if err != nil {
		return err
	}
	var fields headerFields
	if err := yaml.Unmarshal([]byte(header), &fields); err != nil {
		if yaml.Unmarshal([]byte(quoteBareColons(header)), &fields) != nil {
			return fmt.Errorf("its front matter is not YAML: %w", err)
		}
		f.warn(`a value contains ": " without quotes, which is not valid YAML and so not portable: put quotes around it`)
	}
	name, description := fields.get("name"), []rune(fields.get("description"))
	if len(description) == 0 {
		return errors.New("it has no `description`, so no agent could tell when to use it")
	}
	dirName := f.Name
	f.Name = text.FirstLine(cmp.Or(name, dirName), 2*maxName)
	f.Description = string(description[:min(len(description), maxDescription)])

	if name == "" {
		f.warn("it has no `name`, so the name of its directory is used")
	} else if name != dirName {
		f.warn("its name should match the name of its directory, " + dirName)
	}
	if !validName.MatchString(f.Name) || utf8.RuneCountInString(f.Name) > maxName {
		f.warn("a portable name has up to 64 lowercase letters, digits and single inner hyphens")
	}
	if len(description) > maxDescription {
		f.warn("its description is over 1,024 characters, and is cut there")
	}
	if utf8.RuneCountInString(fields.get("compatibility")) > maxCompatibility {
		f.warn("its `compatibility` is over 500 characters")
	}
	return nil
}

func (f *Found) warn(warning string) { f.Warnings = append(f.Warnings, warning) }

// quoteBareColons repairs a common mistake in front matter by quoting the values that contain a colon.
func quoteBareColons(header string) string {
	return bareColon.ReplaceAllStringFunc(header, func(line string) string {
		parts := bareColon.FindStringSubmatch(line)
		return parts[1] + ": " + strconv.Quote(strings.TrimSpace(parts[2]))
	})
}

// headerFields holds the fields of a skill's front matter.
type headerFields map[string]yaml.Node

// get returns a field's value as one line of plain text. It ignores the case of the field's name.
func (fields headerFields) get(name string) string {
	for key, node := range fields {
		if strings.EqualFold(key, name) {
			return strings.Join(strings.Fields(text.StripControl(node.Value)), " ")
		}
	}
	return ""
}
