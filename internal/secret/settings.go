package secret

import (
	"net/netip"
	"path"
	"regexp"
	"strings"
	"unicode"
)

const settingsExtension = `\.(json|ya?ml|toml|ini|txt|properties)`

var (
	// settingsFile matches the names of files whose purpose is to store credentials.
	settingsFile = regexp.MustCompile(`(?i)^(` + strings.Join([]string{
		`\.env([^a-z].*)?`,
		`env(\.(local|dev|development|test|stage|staging|prod|production))+`,
		`.*\.(env|tfvars|tfvars\.json)`,
		`\.(envrc|flaskenv|npmrc|netrc|pgpass|pypirc|git-credentials|dev\.vars)`,
		`pgpass\.conf`,
		`\.?(credentials|secrets?)`,
		`(.*[._-])?(credentials|secrets?)([._-].*)?` + settingsExtension,
		`database\.ya?ml`,
		`(local\.settings|appsettings.*)\.json`,
	}, "|") + `)$`)
	// copySuffix matches what editors and file managers add to the name of a backup or a copy.
	copySuffix = regexp.MustCompile(`(?i)( -)? copy( \d+)?| ?\(\d+\)|(~|\.(bak|backup|old|orig|save))+$`)
	// exampleFile matches the names of templates for settings files.
	exampleFile = regexp.MustCompile(`(?i)\b(example|sample|template|dist)\b`)

	// settingName extends [CredentialName] with the names in connection strings and in the settings of .NET.
	settingName = regexp.MustCompile(CredentialName.String() + `|(\bpwd|(account|access|private|signing)key)["']?\s*[=:]`)
	// commentMark matches the start of a line that is a comment.
	commentMark = regexp.MustCompile(`^\s*(#+|//|;)\s+`)
	// reference matches a value that only stands for a credential, such as ${TOKEN} or <your token>.
	// A name without braces must be in upper case, because a password may start with a dollar sign too.
	reference = regexp.MustCompile(`^((\$[A-Z_][A-Z0-9_]*|\$\{[^}]*\})+|<.*>|\$?\{\{.*\}\}|\{[^}]*\}|\[[^\]]*\])$`)

	// urlLogin captures the password and the host of a URL. It stops at a quote, which ends a string in source code.
	urlLogin = regexp.MustCompile(`://[^/\s"'\x60:]*:([^/\s"'\x60]+)@(\[[\w:.]*\]|[\w.-]*)`)
	// examplePassword matches a password that is an example, or that a program fills in.
	examplePassword = regexp.MustCompile(`(?i)passw|secret|example|your|\{.*\}|%\(\w+\)s`)
)

// InSettings returns the credentials that are recognized by their position in a file, and need not have a format that
// [Find] knows. In a settings file such as .env, those are the values of settings that are named like credentials, and
// the passwords of URLs. In any other file, they are the random-looking passwords of URLs for other machines.
// InSettings takes time in proportion to the length of the text.
func InSettings(file, text string) []Finding {
	var candidates []string
	name := copySuffix.ReplaceAllString(path.Base(file), "")
	if settingsFile.MatchString(name) && !exampleFile.MatchString(name) {
		for line := range strings.Lines(text) {
			candidates = append(candidates, credentialIn(name, line))
			candidates = append(candidates, urlPasswords(line)...)
		}
	} else {
		candidates = randomURLPasswords(text)
	}
	var found []Finding
	for _, value := range candidates {
		value = strings.Trim(value, " \t\r\n\"',=:")
		if !tooCommon.MatchString(value) && !reference.MatchString(value) {
			found = append(found, Finding{Rule: "a password or token", Value: value})
		}
	}
	return found
}

// randomURLPasswords returns the random-looking passwords of the URLs in text whose host is another machine.
func randomURLPasswords(text string) []string {
	var passwords []string
	for _, match := range urlLogin.FindAllStringSubmatch(text, -1) {
		if password, host := match[1], match[2]; looksRandom(password) && !isLoopback(host) {
			passwords = append(passwords, password)
		}
	}
	return passwords
}

// credentialIn returns the credential that a line of the named settings file sets, or "".
// A setting that is commented out counts, because its credential may still be valid.
func credentialIn(name, line string) string {
	if strings.Contains(name, "pgpass") {
		// A line is host:port:database:user:password.
		if fields := strings.SplitN(line, ":", 5); len(fields) == 5 && fields[3] != "username" {
			return fields[4]
		}
		return ""
	}
	mark := commentMark.FindString(line)
	line = line[len(mark):]
	firstSpace := strings.IndexAny(line+" ", " \t")
	isNetrcEntry := strings.HasPrefix(line, "machine ")
	for _, bounds := range settingName.FindAllStringIndex(line, -1) {
		start, end := bounds[0], bounds[1]
		// A comment may be a sentence about a token, so a comment counts only if it has the form of a setting.
		separator := line[end-1]
		isSetting := separator == '=' || separator == ':' && start < firstSpace || isNetrcEntry
		if mark == "" || isSetting {
			value, _, _ := strings.Cut(line[end:], " #")
			return value
		}
	}
	return ""
}

// looksRandom reports whether a password seems to be generated, unlike the passwords in tests and documentation.
func looksRandom(password string) bool {
	if len(password) < 10 || examplePassword.MatchString(password) {
		return false
	}
	// Generated passwords often switch between digits and letters, or from lowercase to uppercase.
	switches := 0
	for i := 1; i < len(password); i++ {
		before, after := rune(password[i-1]), rune(password[i])
		if unicode.IsDigit(before) != unicode.IsDigit(after) || unicode.IsLower(before) && unicode.IsUpper(after) {
			switches++
		}
	}
	bits := entropy(password)
	return switches >= 3 && bits >= 2.5 || len(password) >= 16 && bits >= 3.5
}

func isLoopback(host string) bool {
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return address.IsLoopback()
	}
	return strings.HasSuffix("."+strings.ToLower(host), ".localhost")
}
