// Package skill finds and reads skills: folders with a SKILL.md, by the Agent Skills specification.
// It is as lenient as other programs that read them, and warns of what is not portable.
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
	"pawl/internal/run"
	"pawl/internal/text"
)

// The specification's limits, in characters, and Pawl's own on a file, in bytes.
const (
	maxName, maxDescription, maxCompatibility = 64, 1024, 500
	maxFile                                   = 256 << 10
)

// Found is a skill, and what is wrong with it. It is printed, so its JSON names never change.
type Found struct {
	run.Skill
	// Error says why it does not load. Warnings do not keep it from that.
	Error    string   `json:"error,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// HiddenBy is the file of the skill that has its name, and comes first.
	HiddenBy string `json:"hidden_by,omitempty"`
}

// usable reports whether a run can have the skill.
func (f Found) usable() bool { return f.Error == "" && f.HiddenBy == "" }

// Find returns the skills of a working tree, and then those of a home folder.
func Find(root, home string) (found []Found) {
	for _, top := range []string{root, home} {
		for _, folder := range []string{".agents/skills", ".claude/skills"} {
			entries, _ := os.ReadDir(filepath.Join(top, folder)) // Most have none.
			for _, entry := range entries {
				f, ok := read(filepath.Join(top, folder, entry.Name()))
				// One folder is often linked from the other.
				if !ok || top == "" || slices.ContainsFunc(found, func(earlier Found) bool { return earlier.File == f.File }) {
					continue
				}
				// The sandbox can read a skill's folder, so a repository must not be able to choose just any.
				if dir := filepath.Dir(f.File); top != home && !disk.Within(root, dir) || disk.Within(dir, top) {
					f.Error = "it is a link to " + dir + ", which the sandbox may not read: move the skill into " + filepath.Join(top, folder)
				}
				if i := slices.IndexFunc(found, func(earlier Found) bool { return strings.EqualFold(earlier.Name, f.Name) }); i >= 0 {
					f.HiddenBy = found[i].File
				}
				found = append(found, f)
			}
		}
	}
	return found
}

// Choose returns the skills that are named or, with nil, all that load. A name that does not load is an error.
func Choose(found []Found, names []string) (skills []run.Skill, err error) {
	for _, f := range found {
		if f.usable() && (names == nil || slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, f.Name) })) {
			skills = append(skills, f.Skill)
		}
	}
	for _, name := range names {
		if i := slices.IndexFunc(found, func(f Found) bool { return strings.EqualFold(name, f.Name) }); i < 0 {
			err = errors.Join(err, fmt.Errorf("there is no skill %q: `pawl skills` lists those that there are", name))
		} else if found[i].Error != "" {
			err = errors.Join(err, fmt.Errorf("the skill %s does not load: %s: %s", name, found[i].File, found[i].Error))
		}
	}
	return skills, err
}

// read reports false for what is no skill's folder.
func read(link string) (f Found, ok bool) {
	dir, _ := filepath.EvalSymlinks(link)
	entries, _ := os.ReadDir(dir)
	i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), "SKILL.md") })
	if i < 0 {
		return f, false
	}
	folder := filepath.Base(link)
	f.Name, f.File = folder, filepath.Join(dir, entries[i].Name())
	header, _, err := split(f.File)
	if err == nil {
		err = f.parse(header, folder)
	}
	if err != nil {
		f.Error = err.Error()
	}
	return f, true
}

var frontMatter = regexp.MustCompile(`(?ms)\A\s*---[ \t]*$(.*?)^---[ \t]*$(.*)\z`)

func split(file string) (header, body string, err error) {
	// No link may lead from a skill to a file of the user's.
	root, err := os.OpenRoot(filepath.Dir(file))
	if err != nil {
		return "", "", err
	}
	defer root.Close()
	data, err := disk.ReadFile(root.OpenFile, filepath.Base(file), maxFile)
	if err != nil {
		return "", "", err
	}
	source, err := text.Decode(data)
	parts := frontMatter.FindStringSubmatch(source)
	if err != nil || parts == nil {
		return "", "", cmp.Or(err, errors.New("it must start with `name` and `description` between two lines of ---"))
	}
	return parts[1], strings.TrimSpace(parts[2]), nil
}

var (
	// bareColon matches a line whose value has a colon and no quotes.
	bareColon = regexp.MustCompile(`(?m)^([\w-]+):[ \t]+([^\s"'|>\[{].*:(?:[ \t].*)?)$`)
	validName = regexp.MustCompile(`^[\p{Ll}\p{Lo}\pN]+(-[\p{Ll}\p{Lo}\pN]+)*$`)
)

func (f *Found) parse(header, folder string) error {
	warn := func(wrong bool, warning string) {
		if wrong {
			f.Warnings = append(f.Warnings, warning)
		}
	}
	var fields map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(header), &fields); err != nil {
		quoted := bareColon.ReplaceAllStringFunc(header, func(line string) string {
			parts := bareColon.FindStringSubmatch(line)
			return parts[1] + ": " + strconv.Quote(strings.TrimSpace(parts[2]))
		})
		if yaml.Unmarshal([]byte(quoted), &fields) != nil {
			return fmt.Errorf("its front matter is not YAML: %w", err)
		}
		warn(true, `a value holds ": " without quotes, which is not portable, as it is not valid YAML: put quotes around it`)
	}
	field := func(name string) string {
		for key, node := range fields {
			if strings.EqualFold(key, name) {
				return strings.Join(strings.Fields(text.Plain(node.Value)), " ")
			}
		}
		return ""
	}
	name, description := field("name"), []rune(field("description"))
	if len(description) == 0 {
		return errors.New("it has no `description`, so no agent could tell when to use it")
	}
	f.Name, f.Description = text.Line(cmp.Or(name, folder), 2*maxName), string(description[:min(len(description), maxDescription)])
	warn(name == "", "it has no `name`, so it goes by its folder's")
	warn(name != "" && name != folder, "its name should be that of its folder, "+folder)
	warn(!validName.MatchString(f.Name) || utf8.RuneCountInString(f.Name) > maxName, "a portable name has up to 64 lowercase letters, digits and single inner hyphens")
	warn(len(description) > maxDescription, "its description is over 1,024 characters, and is cut there")
	warn(utf8.RuneCountInString(field("compatibility")) > maxCompatibility, "its `compatibility` is over 500 characters")
	return nil
}

// Load returns a skill's instructions, and says where its files are.
func Load(s run.Skill) (string, error) {
	_, body, err := split(s.File)
	return fmt.Sprintf("This skill is %s. Paths in it start at that file's folder, which only the tool shell can read, and nothing can change.\n\n%s", s.File, body), err
}
