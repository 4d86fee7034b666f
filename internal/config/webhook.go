package config

import (
	"errors"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"pawl/internal/run"
)

// WebhookKind is the message format that a webhook expects.
type WebhookKind string

// The kinds of webhook.
const (
	Slack     WebhookKind = "slack"
	Ntfy      WebhookKind = "ntfy"
	Telegram  WebhookKind = "telegram"
	PlainJSON WebhookKind = "json"
)

// Webhook is a destination for notices.
type Webhook struct {
	Kind WebhookKind
	URL  string
	// URLEnv names the variable that contains the URL, if the URL is a secret.
	URLEnv   string
	TokenEnv string
	// Chat is the ID of a Telegram chat.
	Chat string
	// Changes lists the kinds of notice about delivered changes that the webhook asks for.
	Changes []run.NoticeKind
	// Digest is when the webhook gets its daily digest. It is nil if the webhook gets none.
	Digest *TimeOfDay
}

// TimeOfDay is a time on the machine's clock.
type TimeOfDay struct{ Hour, Minute int }

var timeOfDayType = scalarType[*TimeOfDay]{
	name: "time of day",
	parse: func(s string) (*TimeOfDay, error) {
		t, err := time.Parse("15:04", s)
		if err != nil {
			return nil, errors.New(`write a time of day on the 24-hour clock, like "08:30"`)
		}
		return &TimeOfDay{t.Hour(), t.Minute()}, nil
	},
	schema: func() *jsonschema.Schema {
		return &jsonschema.Schema{Type: "string", Pattern: `^([01]?[0-9]|2[0-3]):[0-5][0-9]$`}
	},
}

func (u *User) webhook(name string) value {
	w := Webhook{Kind: PlainJSON}
	keys := []key{
		{
			name:      "kind",
			value:     one(&w.Kind, enum(Slack, Ntfy, Telegram, PlainJSON)),
			about:     "The message format that the webhook expects.",
			byDefault: "`json`",
		},
		{
			name:      "url",
			value:     one(&w.URL, urlType),
			about:     "The webhook's URL. Give either `url` or `url_env`. Telegram needs neither.",
			byDefault: "none",
			example:   "https://ntfy.sh/my-topic",
		},
		{
			name:      "url_env",
			value:     one(&w.URLEnv, secretVariableType),
			about:     "The environment variable that contains the URL, for a URL that is a secret.",
			byDefault: "none",
			example:   "SLACK_WEBHOOK",
		},
		{
			name:      "token_env",
			value:     one(&w.TokenEnv, secretVariableType),
			about:     "The environment variable that contains a bearer token. Telegram requires the bot's token here.",
			byDefault: "none",
			example:   "BOT_TOKEN",
		},
		{
			name:      "chat",
			value:     one(&w.Chat, stringType),
			about:     "The ID of the chat, which Telegram requires.",
			byDefault: "none",
			example:   `"12345"`,
		},
		{
			name:      "changes",
			value:     list(&w.Changes, enum(run.NoticeReview, run.NoticeMerged)),
			about:     "Also notify the webhook when a change is ready for review, or when it has been merged.",
			byDefault: "neither",
			example:   "[review, merged]",
		},
		{
			name:      "digest",
			value:     one(&w.Digest, timeOfDayType),
			about:     "When `pawl serve` sends the webhook a daily digest, in the machine's time zone.",
			byDefault: "no digest",
			example:   `"08:30"`,
		},
	}
	return then(tableOf(keys), func() error {
		u.Notify[strings.ToLower(name)] = w
		switch {
		case w.Kind == Telegram && (w.TokenEnv == "" || w.Chat == ""):
			return errors.New("give `chat`, and in `token_env` the variable that holds the bot's token")
		case w.Kind != Telegram && (w.URL == "") == (w.URLEnv == ""):
			return errors.New("give either `url`, or in `url_env` the variable that holds it")
		default:
			return nil
		}
	})
}

// webhookNameType refers to one of the user's webhooks.
var webhookNameType = scalarType[string]{
	name: "webhook name",
	parse: func(s string) (string, error) {
		if strings.Contains(s, "/") {
			return "", errors.New("give the name of a webhook: only your own configuration may contain its URL")
		}
		return strings.ToLower(s), nil
	},
	schema: func() *jsonschema.Schema { return textSchema(`^[^/]*$`) },
}
