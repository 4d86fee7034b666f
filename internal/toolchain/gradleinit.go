package toolchain

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"pawl/internal/disk"
	"pawl/internal/outline"
	"pawl/internal/text"
)

// This file reads the user's init scripts, in which Gradle's mirrors are declared. Gradle finds a download in its cache
// only under the repository that it came from, so even a build without a network needs those scripts.

var (
	// scriptToken matches a comment or a string of Groovy or Kotlin.
	scriptToken = compileOnce(outline.TripleQuoted + `|'''(?s:.*?)'''|` + outline.DoubleQuoted + "|" +
		outline.SingleQuoted + "|" + outline.SlashComment)
	scriptURL = compileOnce(`(https?|file)://[^\s"'$]+`)
	// scriptLogin matches the words which show that a script may hold a credential.
	scriptLogin = compileOnce(`(?i)pass|pwd|credential|token|secret|auth|key`)
	// scriptSecretTarget matches the code before a string that is assigned to a credential.
	scriptSecretTarget = compileOnce(
		`(?i)(pass(w\w*)?|pwd|token|secret|api_?key|value)(["']\s*[,\]]|\.set)?\s*(\?:|[=:(])?\s*$`)
	// scriptNameTarget matches the code before the name of a repository, a group, a property or a variable.
	scriptNameTarget = compileOnce(
		`(\bname\s*=*|([pP]roperty|getenv|environmentVariable|(in|ex)cludeGroup\w*)\s*\(?)\s*$`)
	// scriptReference matches a string that only refers to a variable.
	scriptReference = compileOnce(`^(Bearer )?\$\{?[\w.]+\}?$`)
)

// readInitScripts returns the user's init scripts without their comments, by their path below a sandbox's home.
func readInitScripts(u User) map[string]string {
	dir := gradleUserHome(u)
	names := []string{"init.gradle", "init.gradle.kts"}
	entries, _ := os.ReadDir(filepath.Join(dir, "init.d")) // Most users have no such directory.
	for _, entry := range entries {
		if strings.HasSuffix(strings.TrimSuffix(entry.Name(), ".kts"), ".gradle") {
			names = append(names, "init.d/"+entry.Name())
		}
	}
	scripts := map[string]string{}
	for _, name := range names {
		data, err := disk.ReadFile(os.OpenFile, filepath.Join(dir, name), maxSettingsFile)
		if err != nil {
			continue
		}
		if source, err := text.Decode(data); err == nil {
			scripts[path.Join(gradleHome, name)] = scriptToken().ReplaceAllStringFunc(source, withoutComment)
		}
	}
	return scripts
}

func withoutComment(token string) string {
	if strings.HasPrefix(token, "/") {
		return ""
	}
	return token
}

// withoutScriptSecrets returns an init script as untrusted code may see it, and the credentials that it is known to
// hold. A script is a program, so in one that deals with a login every string is withheld unless it is a URL or a name.
func withoutScriptSecrets(script string) (string, []string) {
	secrets := loginSecrets(script)
	script = withoutLogins(script)
	if !scriptLogin().MatchString(script) {
		return script, secrets
	}
	var public strings.Builder
	end := 0
	for _, span := range scriptToken().FindAllStringIndex(script, -1) {
		before, token := script[end:span[0]], script[span[0]:span[1]]
		value := strings.Trim(token, `"'`)
		// The previous string counts as code, because it may be the name of a property that is set.
		line := script[strings.LastIndexByte(script[:span[0]], '\n')+1 : span[0]]
		isReference := strings.HasPrefix(token, `"`) && strings.Contains(value, "$")
		if scriptSecretTarget().MatchString(line) && !isReference {
			_, afterScheme, _ := strings.Cut(value, " ")
			secrets = append(secrets, value, afterScheme)
		}
		if !isScriptURL(value) && !scriptNameTarget().MatchString(before) &&
			(!isReference || !scriptReference().MatchString(value)) {
			token = `"` + withheldValue + `"`
		}
		public.WriteString(before + token)
		end = span[1]
	}
	// Groovy also writes strings between slashes, which only its parser can tell from a division.
	if strings.Contains(scriptToken().ReplaceAllString(script, ""), "/") {
		return "", secrets
	}
	return public.String() + script[end:], secrets
}

func isScriptURL(value string) bool {
	span := scriptURL().FindStringIndex(value)
	return span != nil && span[0] == 0
}
