package toolchain

import (
	"regexp"
	"strings"

	"pawl/internal/secret"
)

// This file classifies one setting, which is a NAME=VALUE variable or a line of a settings file. It tells credentials
// from public settings, and from settings that only look like a credential.

// reference matches ${NAME}, including the forms that allow the variable to be unset. It does not match a reference
// with a default value, which could be a secret.
const reference = `\$\{(\w+)(?:\?|:?-)?\}`

var (
	// publicSetting matches the names of the settings that say where packages are.
	publicSetting = Regexp(`(?i)%s`, func(t *Toolchain) []string { return t.Registry.PublicSettings })
	// secretSetting matches the settings that untrusted code never sees.
	secretSetting = regexp.MustCompile(`(?i)auth|token|passw|secret|username|credential|key\b|keyfile|client[-_]cert`)
	// clientKeySetting matches the settings that hold or specify the private key of a client certificate.
	clientKeySetting = regexp.MustCompile(`(?i)^\s*(\S*(keyfile|client[-_]cert|httpsKeyFilePath)|key)\s*[=:]`)
	// plainSetting matches the lines of a file that have no room for a credential.
	plainSetting = regexp.MustCompile(
		`^\s*[\w.-]+\s*[=: ]\s*"?([a-z-]{1,12}|\d{1,6})"?\s*$` + // The value is a short word or a number.
			`|^\s*"?[\w@./-]+"?:\s*$` + // The line is a YAML key with no value.
			`|^\s+https?://[^\s@]+\s*$`) // The line continues a list of URLs.

	// urlLogin matches the scheme and the login of a URL.
	urlLogin = regexp.MustCompile(`\w*` + secret.Userinfo.String())
	// sshUser matches the start of an SSH URL with a user name and no password, such as ssh://git@.
	sshUser  = regexp.MustCompile(`^ssh://[\w.-]+@$`)
	longWord = regexp.MustCompile(`^[A-Za-z0-9]{16,}$`)

	variableReference = regexp.MustCompile(reference)
	// referenceSetting matches a setting whose entire value is a reference to a variable.
	referenceSetting = regexp.MustCompile(`^\s*[^\s=@]+?(?:\s*=\s*|:?\s+)["']?` + reference + `["']?\s*$`)
	// referenceLogin matches the login in a URL if the login consists of references to variables.
	referenceLogin = regexp.MustCompile(`://` + reference + `(?::` + reference + `)?@`)
)

// publicForm returns a setting without the logins in its URLs, if the setting says where packages are.
func publicForm(setting string) (string, bool) {
	public := withoutLogins(setting)
	if secretSetting.MatchString(public) {
		return "", false
	}
	// The name ends at the first space or equals sign.
	name, _, _ := strings.Cut(strings.Replace(strings.TrimSpace(public), " ", "=", 1), "=")
	if isComment(name) || !publicSetting().MatchString(name) {
		return "", false
	}
	return public, true
}

// plainForm returns a line of a file without the logins in its URLs, if the rest cannot be a credential.
func plainForm(line string) (string, bool) {
	plain := withoutLogins(line)
	if !plainSetting.MatchString(plain) || secretSetting.MatchString(plain) || secret.CredentialName.MatchString(plain) {
		return "", false
	}
	return plain, true
}

// secretsIn returns the credentials that are written out in a setting. It finds fewer than publicForm hides, because
// these values are redacted wherever they occur, and that must not happen to something like an author's name.
func secretsIn(setting string) []string {
	literal := withoutReferences(setting)
	secrets := loginSecrets(literal)

	rest := withoutLogins(setting)
	names := secret.CredentialName.FindAllStringIndex(rest, -1)
	if names == nil || literal == "" {
		return secrets
	}
	const punctuation = " \t\r\n\"',}"
	value := strings.Trim(rest[names[len(names)-1][1]:], punctuation)
	secrets = append(secrets, value)
	// The value may contain spaces, or may be followed by a comment or by more settings, so its first word counts too.
	// In a comment, that is likely to be an ordinary word.
	if !isComment(rest) {
		first, _, _ := strings.Cut(value, " ")
		secrets = append(secrets, strings.Trim(first, punctuation))
	}
	return secrets
}

// loginSecrets returns the passwords and tokens in the logins of the URLs in a text.
func loginSecrets(text string) []string {
	var secrets []string
	for _, match := range urlLogin.FindAllStringSubmatch(text, -1) {
		if sshUser.MatchString(match[0]) {
			continue
		}
		token, password, hasPassword := strings.Cut(match[1], ":")
		if hasPassword {
			token = password
		}
		secrets = append(secrets, token)
	}
	return secrets
}

func isComment(setting string) bool {
	setting = strings.TrimSpace(setting)
	return strings.HasPrefix(setting, "#") || strings.HasPrefix(setting, ";")
}

// holdsCredential reports whether a setting has the form of a credential.
func holdsCredential(setting string) bool {
	return secret.CredentialName.MatchString(setting) || hasLogin(setting) || clientKeySetting.MatchString(setting) ||
		hasTokenInPath(setting)
}

// givesCredential reports whether a setting gives a tool a credential when it is read in this environment.
func (e Env) givesCredential(setting string) bool { return holdsCredential(e.withoutUnset(setting)) }

// hasTokenInPath reports whether a URL has a segment that looks random. Some hosted registries accept a token that way.
func hasTokenInPath(setting string) bool {
	for _, rawURL := range settingURL.FindAllString(setting, -1) {
		for segment := range strings.SplitSeq(rawURL, "/") {
			if longWord.MatchString(segment) && strings.ContainsAny(segment, "0123456789") {
				return true
			}
		}
	}
	return false
}

// withoutLogins removes the logins from the URLs in a setting. The user name of an SSH URL is not a login.
func withoutLogins(setting string) string {
	return urlLogin.ReplaceAllStringFunc(setting, func(login string) string {
		if sshUser.MatchString(login) {
			return login
		}
		return secret.Userinfo.ReplaceAllString(login, "://")
	})
}

func hasLogin(setting string) bool { return withoutLogins(setting) != setting }

// withoutUnset removes the values and the logins that only refer to variables which the environment does not set.
func (e Env) withoutUnset(setting string) string {
	replaceIfUnset := func(text, replacement string) string {
		for _, match := range variableReference.FindAllStringSubmatch(text, -1) {
			if e[match[1]] != "" {
				return text
			}
		}
		return replacement
	}
	if referenceSetting.MatchString(setting) {
		return replaceIfUnset(setting, "")
	}
	return referenceLogin.ReplaceAllStringFunc(setting, func(login string) string {
		return replaceIfUnset(login, "://")
	})
}

// withoutReferences returns what a setting reveals to a reader who does not have the user's environment.
func withoutReferences(setting string) string { return Env{}.withoutUnset(setting) }
