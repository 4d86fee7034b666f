package secret

import (
	"regexp"
	"strings"
)

var (
	// CredentialName matches the end of the name of a setting that contains a credential, and the separator after the
	// name.
	CredentialName = regexp.MustCompile(
		`(?i)(_auth|authident|token\w*|pass(w\w*|phrase)?|secret\w*|(_|api)key|_pwd|_pat)["']?\s*[=: ]`)
	// Userinfo captures the user and password in a URL. They end at the last @, because a user's name may be an email
	// address.
	Userinfo = regexp.MustCompile(`://([^/\s]+)@`)
	// ordinary matches values that any text may contain by chance, such as "development", "us-east-1" or a local URL.
	ordinary = regexp.MustCompile(`^([A-Za-z_ .-]{0,19}(-\d\w?)?|(https?://)?(localhost|127\.0\.0\.1)(:\d+)?/?)$`)
)

// Values returns everything that may be secret in the content of a settings file: the value of each NAME=VALUE or
// NAME: VALUE line, all of any other line, and the password of each URL. An ordinary value, such as a plain word,
// counts only if its name is that of a credential.
func Values(content string) []string {
	var values []string
	for line := range strings.Lines(content) {
		value := strings.TrimSpace(line)
		if strings.HasPrefix(value, "#") {
			continue
		}
		// Trailing equals signs are the padding of a base64 line, not an assignment.
		if i := strings.IndexAny(strings.TrimRight(value, "="), "=:"); i >= 0 {
			value, _, _ = strings.Cut(value[i+1:], " #")
		}
		value = strings.Trim(value, " \t\"',")
		if !ordinary.MatchString(value) || CredentialName.MatchString(line) {
			values = append(values, value)
		}
		values = append(values, urlPasswords(line)...)
	}
	return values
}

// urlPasswords returns the passwords of the URLs in a line.
func urlPasswords(line string) []string {
	var passwords []string
	for _, match := range Userinfo.FindAllStringSubmatch(line, -1) {
		if _, password, ok := strings.Cut(match[1], ":"); ok {
			passwords = append(passwords, password)
		}
	}
	return passwords
}
