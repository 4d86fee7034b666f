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
)

// imports returns the files that a guide mentions as @path outside code. Paths are relative to the guide's directory.
// Only files in the commit count, so a guide cannot import anything from the machine.
//
// It also returns the guide without those @ signs, because an external agent would treat them as a request to load
// the files again, from the checkout.
func imports(from, content string, has func(path string) bool) (found []string, rest string) {
	var (
		out  strings.Builder
		open string // This is the fence of the code block that the line is in.
	)
	for line := range strings.Lines(content) {
		switch marker := strings.TrimSpace(fence.FindString(line)); {
		case open == "" && marker != "":
			open = marker
		case open != "" && strings.HasPrefix(marker, open):
			open = ""
		case open == "":
			prose := codeSpan.ReplaceAllStringFunc(line, func(code string) string { return strings.Repeat(" ", len(code)) })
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
func resolve(from, mentioned string, has func(path string) bool) string {
	mentioned = strings.ReplaceAll(mentioned, `\ `, " ")
	bare, _, _ := strings.Cut(mentioned, "#")
	for _, name := range []string{mentioned, strings.TrimRight(bare, ".,;:!?)*")} {
		if file := path.Join(path.Dir(from), name); !path.IsAbs(name) && has(file) {
			return file
		}
	}
	return ""
}
