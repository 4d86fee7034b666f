package config

import (
	"errors"
	"strings"
)

// WebhookKind is the form of message that a webhook takes.
type WebhookKind string

// The kinds of webhook.
const (
	Slack     WebhookKind = "slack"
	Ntfy      WebhookKind = "ntfy"
	Telegram  WebhookKind = "telegram"
	PlainJSON WebhookKind = "json"
)

// Webhook is where people are told. URLEnv names a variable that holds its address, for one that is a secret.
type Webhook struct {
	Kind                  WebhookKind
	URL, URLEnv, TokenEnv string
	// Chat is Telegram's id for one.
	Chat string
}

func (u *User) webhook(name string) reader {
	w := Webhook{Kind: PlainJSON}
	return then(object(fields{
		"kind": value(&w.Kind, oneOf(Slack, Ntfy, Telegram, PlainJSON)), "url": value(&w.URL, ParseURL), "chat": value(&w.Chat, anyText),
		"url_env": value(&w.URLEnv, parseKeyVariable), "token_env": value(&w.TokenEnv, parseKeyVariable),
	}), func() error {
		switch u.Notify[strings.ToLower(name)] = w; {
		case w.Kind == Telegram && (w.TokenEnv == "" || w.Chat == ""):
			return errors.New("give `chat`, and in `token_env` the variable that holds the bot's token")
		case w.Kind != Telegram && (w.URL == "") == (w.URLEnv == ""):
			return errors.New("give either `url`, or in `url_env` the variable that holds it")
		default:
			return nil
		}
	})
}

func parseWebhookName(s string) (string, error) {
	if strings.Contains(s, "/") {
		return "", errors.New("give the name of a webhook: only your own configuration may have its address")
	}
	return strings.ToLower(s), nil
}
