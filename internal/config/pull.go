package config

import (
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"pawl/internal/run"
)

const (
	loginPattern    = `^@?\w[\w.-]*(\[bot\])?$`
	reviewerPattern = `^@?\w[\w.-]*(\[bot\]|/\w[\w.-]*)?$`
)

// accountType is the name of an account on a forge, with or without the @ of a mention.
func accountType(pattern, what string) scalarType[string] {
	return scalarType[string]{
		name: "name",
		parse: func(s string) (string, error) {
			name, err := checkPattern(s, pattern, what)
			return strings.TrimPrefix(name, "@"), err
		},
		schema: func() *jsonschema.Schema { return unsignedTextSchema(pattern) },
	}
}

// pullRequestKey returns the key `pull_request`. If the key is present, target is never nil.
func pullRequestKey(target **run.PullSettings, byDefault string) key {
	settings := new(run.PullSettings)
	return key{
		name:      "pull_request",
		about:     "What is set on each pull request that Pawl opens, and whose reviews count.",
		byDefault: byDefault,
		example:   "{reviewers: [acme/backend], labels: [bot]}",
		value: before(func() { *target = settings }, tableOf([]key{
			{
				name:      "reviewers",
				value:     list(&settings.Reviewers, accountType(reviewerPattern, "a user's login, nor a team like acme/backend")),
				about:     "Who is asked for a review: users, and on GitHub and Gitea also teams, as `ORG/TEAM`.",
				byDefault: "none",
			},
			{
				name:      "assignees",
				value:     list(&settings.Assignees, accountType(loginPattern, "a user's login")),
				about:     "The users to whom the pull request is assigned.",
				byDefault: "none",
			},
			{
				name:      "review_bots",
				value:     list(&settings.ReviewBots, accountType(loginPattern, "a bot's login")),
				about:     "The bots whose comments on a pull request get a follow-up, as those of maintainers do.",
				byDefault: "none",
				example:   `["reviewer[bot]"]`,
			},
			{
				name:      "labels",
				value:     list(&settings.Labels, labelType),
				about:     "The labels to add. One that the repository does not have is created.",
				byDefault: "none",
			},
		})),
	}
}
