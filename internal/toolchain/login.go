package toolchain

import (
	"regexp"

	"pawl/internal/secret"
)

// This file tells credentials from the settings that only look like one.

// reference matches ${NAME}, also in the forms that allow the variable to be unset. A default value could be a secret.
const reference = `\$\{(\w+)(?:\?|:?-)?\}`

var (
	// sshUser matches the start of an SSH address with a user name and no password, such as ssh://git@.
	sshUser = regexp.MustCompile(`^ssh://[\w.-]+@$`)
	// urlLogin matches the login in a URL, with the end of the scheme.
	urlLogin = regexp.MustCompile(`\w*` + secret.Userinfo.String())

	variableReference = regexp.MustCompile(reference)
	// referenceSetting matches a setting whose whole value is a reference to a variable.
	referenceSetting = regexp.MustCompile(`^\s*[^\s=@]+?(?:\s*=\s*|:?\s+)["']?` + reference + `["']?\s*$`)
	// referenceLogin matches the login in a URL if the login has only references to variables.
	referenceLogin = regexp.MustCompile(`://` + reference + `(?::` + reference + `)?@`)
)

// withoutLogins removes the logins from the URLs in a setting. The user name of an SSH address is part of the address.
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
	removeUnset := func(text, replacement string) string {
		for _, match := range variableReference.FindAllStringSubmatch(text, -1) {
			if e[match[1]] != "" {
				return text
			}
		}
		return replacement
	}
	if referenceSetting.MatchString(setting) {
		return removeUnset(setting, "")
	}
	return referenceLogin.ReplaceAllStringFunc(setting, func(login string) string { return removeUnset(login, "://") })
}

// withoutReferences leaves what a reader of the setting learns who does not have the user's environment.
func withoutReferences(setting string) string { return Env{}.withoutUnset(setting) }

// givesCredential reports whether a setting gives a tool a credential in the user's environment.
func (m Machine) givesCredential(setting string) bool {
	return holdsCredential(m.user.withoutUnset(setting))
}
