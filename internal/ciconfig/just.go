package ciconfig

import "strings"

var (
	justRecipe = lazyRegexp(`^@?([A-Za-z_][\w-]*)((?:\s+[+*$]*[\w-]+(?:=(?:"[^"]*"|'[^']*'|\S+?))?)*)\s*:([^=].*|)$`)
	// justRequired matches a parameter without a default.
	justRequired      = lazyRegexp(`\s[+$]*[\w-]+(\s|$)`)
	justQuoted        = lazyRegexp(`"[^"]*"|'[^']*'|#.*`)
	justInterpolation = lazyRegexp(`\{\{.*?\}\}`)
	justHidden        = lazyRegexp(`^\[.*\b(private|confirm|windows|macos)\b`)
)

// justTasks returns the recipes of a justfile.
func (r *reader) justTasks(dir string) map[string]task {
	file := r.find(dir, "justfile", ".justfile")
	tasks := map[string]task{}
	var (
		current string
		hidden  bool
	)
	for line := range strings.SplitSeq(strings.ReplaceAll(r.text(file), "\\\n", " "), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		if line[0] == ' ' || line[0] == '\t' {
			if t, ok := tasks[current]; ok {
				body := justInterpolation().ReplaceAllLiteralString(strings.TrimLeft(line, " \t@-"), "$value")
				t.scripts = append(t.scripts, body)
				tasks[current] = t
			}
			continue
		}
		current = ""
		match := justRecipe().FindStringSubmatch(line)
		if match == nil {
			hidden = line[0] == '[' && (hidden || justHidden().MatchString(line))
			continue
		}
		if known, ok := tasks[match[1]]; !ok || known.isHidden {
			current = match[1]
			dependencies := strings.FieldsFunc(justQuoted().ReplaceAllString(match[3], ""), func(c rune) bool {
				return strings.ContainsRune(" \t()&", c)
			})
			needsArguments := justRequired().MatchString(justQuoted().ReplaceAllString(match[2], ""))
			tasks[current] = task{
				name: current, dir: dir, file: file,
				scripts:  []string{quote(append([]string{"just"}, dependencies...)...)},
				isHidden: hidden || needsArguments || current[0] == '_',
			}
		}
		hidden = false
	}
	return tasks
}
