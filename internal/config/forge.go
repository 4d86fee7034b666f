package config

import (
	"errors"
	"strings"
)

// ForgeKind is the API that a forge speaks.
type ForgeKind string

// The kinds of forge. Forgejo has the same API as Gitea.
const (
	GitHub  ForgeKind = "github"
	GitLab  ForgeKind = "gitlab"
	Gitea   ForgeKind = "gitea"
	Forgejo ForgeKind = "forgejo"
)

// Forge is a server that hosts repositories. The default applies to any field that is empty.
type Forge struct {
	Kind     ForgeKind
	URL      string
	TokenEnv string
	// AppID and AppKeyEnv name a GitHub App and the variable that has its private key. Both are set, or neither.
	AppID, AppKeyEnv string
}

func (u *User) forge(host string) value {
	var f Forge
	keys := []key{
		{
			name:      "kind",
			value:     one(&f.Kind, enum(GitHub, GitLab, Gitea, Forgejo)),
			about:     "The software that the server runs.",
			byDefault: "set only for github.com and gitlab.com",
		},
		{
			name:      "url",
			value:     one(&f.URL, urlType),
			about:     "The URL of the forge's front page.",
			byDefault: "derived from `origin`",
			example:   "https://example.com/gitlab",
		},
		{
			name:  "token_env",
			value: one(&f.TokenEnv, secretVariableType),
			about: "The environment variable that contains the token. The token must be able to read users, " +
				"and to write code, issues and pull requests.",
			byDefault: "`GITHUB_TOKEN` or `GH_TOKEN` for github.com, `GITLAB_TOKEN` for gitlab.com, " +
				"and else `gh auth token` for any GitHub server",
			example: "GITEA_TOKEN",
		},
		{
			name:      "app_id",
			value:     one(&f.AppID, stringType),
			about:     "The ID or the client ID of a GitHub App. Pawl then acts as that app, and mints its own tokens.",
			byDefault: "none",
			example:   "Iv23liAbCdEf01234567",
		},
		{
			name:      "app_key_env",
			value:     one(&f.AppKeyEnv, secretVariableType),
			about:     "The environment variable that contains the app's private key, in PEM form.",
			byDefault: "none",
			example:   "PAWL_APP_KEY",
		},
	}
	return then(tableOf(keys), func() error {
		u.Forges[strings.ToLower(host)] = f
		switch isApp := f.AppID != ""; {
		case isApp != (f.AppKeyEnv != ""):
			return errors.New("a GitHub App needs both `app_id` and `app_key_env`")
		case isApp && (f.TokenEnv != "" || f.Kind != "" && f.Kind != GitHub):
			return errors.New("`app_id` is only for GitHub, and replaces `token_env`: remove one of them")
		}
		_, err := checkPattern(host, forgeHostPattern, "a host: write only the host of `origin`, like git.example.com")
		return err
	})
}
