package mcplist

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	// reference matches a variable such as ${NAME} or ${NAME:-default}, and captures what is between the braces.
	reference = regexp.MustCompile(`\$\{([^}]*)\}`)
	// variable matches the content of a reference that the shell can expand, and captures the name and the default.
	variable     = regexp.MustCompile("^(?:env:)?([A-Za-z_]\\w*)(:-[^\"'`$\\\\\x00]*)?$")
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

	// escapeQuoted escapes the characters that are special between double quotes.
	escapeQuoted = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")
)

// rootVariables are the names that agents have for the repository's root.
var rootVariables = []string{"workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR"}

// script returns the entry as a shell command. The shell expands the variables, so they have the values that any other
// command in the sandbox sees.
func (e *Entry) script() (string, error) {
	var (
		script []string
		err    error
		root   = "${PWD}"
	)
	add := func(prefix, text string) {
		quoted, quoteErr := quote(text, root)
		if quoteErr != nil {
			err = quoteErr
		}
		script = append(script, prefix+quoted)
	}
	if e.Cwd != "" {
		add("cd -- ", e.Cwd)
		script, root = append(script, "&&"), "${OLDPWD}"
	}
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		if !variableName.MatchString(name) {
			return "", fmt.Errorf("%q is not the name of an environment variable", name)
		}
		add(name+"=", string(e.Env[name]))
	}
	// Cursor accepts a whole command line as the command.
	program := []string{e.Command}
	if len(e.Args) == 0 {
		program = strings.Fields(e.Command)
	}
	for _, part := range program {
		add("", part)
	}
	for _, arg := range e.Args {
		add("", string(arg))
	}
	return strings.Join(script, " "), err
}

// quote returns text as one word for the shell, in which only its references to variables are expanded.
// root is the shell's expression for the repository's root.
func quote(text, root string) (string, error) {
	var quoted strings.Builder
	done := 0
	for _, at := range reference.FindAllStringSubmatchIndex(text, -1) {
		quoted.WriteString(escapeQuoted.Replace(text[done:at[0]]))
		done = at[1]
		switch match := variable.FindStringSubmatch(text[at[2]:at[3]]); {
		case match == nil:
			return "", noValueError(text[at[0]:at[1]])
		case slices.Contains(rootVariables, match[1]):
			quoted.WriteString(root)
		case match[1] == "userHome":
			quoted.WriteString("${HOME}")
		default:
			quoted.WriteString("${" + match[1] + match[2] + "}")
		}
	}
	return `"` + quoted.String() + escapeQuoted.Replace(text[done:]) + `"`, nil
}

// withDefaults replaces each variable in a URL by its default. Pawl connects from outside the sandbox, where a variable
// could hold one of the user's secrets.
func withDefaults(url string) (string, error) {
	var err error
	expanded := reference.ReplaceAllStringFunc(url, func(found string) string {
		_, value, hasDefault := strings.Cut(strings.TrimSuffix(found, "}"), ":-")
		if !hasDefault {
			err = noValueError(found)
		}
		return value
	})
	return expanded, err
}

func noValueError(reference string) error {
	return fmt.Errorf("a repository's server cannot have a value for %.64q: "+
		"define the server under `mcp` in your own configuration", reference)
}
