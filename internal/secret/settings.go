package secret

import (
	"path"
	"regexp"
	"strings"
)

var (
	// settingsFile matches the names of files whose purpose is to hold credentials, and exampleFile their templates.
	settingsFile = regexp.MustCompile(`(?i)^(\.env([._-].*)?|.*\.(env|tfvars)|\.(envrc|npmrc|netrc|pypirc|git-credentials|dev\.vars)|` +
		`\.?(credentials|secrets?)(\.(json|ya?ml|toml|ini|txt|properties))?)$`)
	exampleFile = regexp.MustCompile(`(?i)\b(example|sample|template|dist)\b`)
	// reference matches a value that only stands for a credential, such as ${TOKEN} or <your token>.
	reference = regexp.MustCompile(`^[$<{\[]`)
)

// InSettings returns the values that a settings file, such as .env, holds under a credential's name or as the password
// of a URL. Those need not have the form that [Find] looks for. It returns nothing for any other kind of file.
func InSettings(file, text string) (found []Finding) {
	if name := path.Base(file); !settingsFile.MatchString(name) || exampleFile.MatchString(name) {
		return nil
	}
	add := func(value string) {
		if value = strings.Trim(value, " \t\r\n\"',=:"); !tooCommon.MatchString(value) && !reference.MatchString(value) {
			found = append(found, Finding{Rule: "a password or token", Value: value})
		}
	}
	for line := range strings.Lines(text) {
		if at := Name.FindStringIndex(line); at != nil && !strings.HasPrefix(strings.TrimSpace(line), "# ") {
			value, _, _ := strings.Cut(line[at[1]:], " #")
			add(value)
		}
		for _, match := range Userinfo.FindAllStringSubmatch(line, -1) {
			_, password, _ := strings.Cut(match[1], ":")
			add(password)
		}
	}
	return found
}
