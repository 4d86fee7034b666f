package instructions

import (
	"path"
	"regexp"
	"strings"
)

var (
	fence    = regexp.MustCompile("^\\s*(`{3,}|~{3,})")
	codeSpan = regexp.MustCompile("``.*?``|`[^`]*`")
	// mention matches @path at the start of a word. A space in the path follows a backslash.
	mention = regexp.MustCompile(`(?:^|[\s(*])@((?:\\ |\S)+)`)
	// kiroReference is Kiro's form of a mention.
	kiroReference = regexp.MustCompile(`#\[\[file:([^\]]+)\]\]`)
)

// imports returns the files that a guide mentions as @path outside code.
// Only files in the commit count, so a guide cannot import anything from the machine.
//
// It also returns the guide without those @ signs, because an external agent would treat them as a request to load
// the files again, from the checkout.
func imports(from File, has func(path string) bool) (found []string, rest string) {
	var (
		out  strings.Builder
		open string // This is the fence of the code block that the line is in.
	)
	for line := range strings.Lines(from.Text) {
		switch marker := strings.TrimSpace(fence.FindString(line)); {
		case open == "" && marker != "":
			open = marker
		case open != "" && strings.HasPrefix(marker, open):
			open = ""
		case open == "":
			prose := codeSpan.ReplaceAllStringFunc(line, func(code string) string { return strings.Repeat(" ", len(code)) })
			for _, match := range kiroReference.FindAllStringSubmatch(prose, -1) {
				if name := resolve(from, match[1], has); name != "" {
					found = append(found, name)
				}
			}
			done := 0
			for _, match := range mention.FindAllStringSubmatchIndex(prose, -1) {
				start, end := match[2], match[3]
				if name := resolve(from, prose[start:end], has); name != "" {
					out.WriteString(line[done : start-len("@")])
					found = append(found, name)
					done = start
				}
			}
			line = line[done:]
		}
		out.WriteString(line)
	}
	return found, out.String()
}

// resolve returns the file that a mention refers to, or "". The mention may be followed by punctuation or an anchor.
// It is a path from the guide's own directory, or else from the directory to which the guide applies.
func resolve(from File, mentioned string, has func(path string) bool) string {
	mentioned = strings.ReplaceAll(mentioned, `\ `, " ")
	bare, _, _ := strings.Cut(mentioned, "#")
	for _, dir := range []string{path.Dir(from.Path), from.dir} {
		for _, name := range []string{mentioned, strings.TrimRight(bare, ".,;:!?)*")} {
			if file := path.Join(dir, name); !path.IsAbs(name) && has(file) {
				return file
			}
		}
	}
	return ""
}
