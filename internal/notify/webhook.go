package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"pawl/internal/config"
	"pawl/internal/run"
	"pawl/internal/text"
)

const timeout = 10 * time.Second

type slackMessage struct {
	Text        string `json:"text"`
	Markup      bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`
}

type telegramMessage struct {
	Chat      string `json:"chat_id"`
	Text      string `json:"text"`
	NoPreview bool   `json:"disable_web_page_preview"`
}

// send posts a notice to a webhook, in the format that the webhook expects.
func send(ctx context.Context, w config.Webhook, env map[string]string, notice run.Notice) error {
	for _, name := range []string{w.URLEnv, w.TokenEnv} {
		if name != "" && env[name] == "" {
			return fmt.Errorf("set %s", name)
		}
	}
	target := cmp.Or(w.URL, strings.TrimSpace(env[w.URLEnv]))
	token := strings.TrimSpace(env[w.TokenEnv])
	header, body, err := encode(w, notice)
	if err != nil {
		return err
	}
	if w.Kind == config.Telegram {
		target = strings.TrimSuffix(cmp.Or(target, "https://api.telegram.org"), "/") + "/bot" + token + "/sendMessage"
	} else if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	return post(ctx, target, header, body)
}

// encode returns the headers and the body of the request for a notice.
func encode(w config.Webhook, notice run.Notice) (header http.Header, body []byte, err error) {
	header = http.Header{"Content-Type": {"application/json"}}
	message := text.SanitizePlainText(notice.Title + "\n" + notice.Text)
	switch w.Kind {
	case config.Slack:
		escaped := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(message)
		body, err = json.Marshal(slackMessage{Text: escaped})
	case config.Telegram:
		body, err = json.Marshal(telegramMessage{Chat: w.Chat, Text: message, NoPreview: true})
	case config.Ntfy:
		header.Set("Content-Type", "text/plain; charset=utf-8")
		header.Set("Title", mime.BEncoding.Encode("UTF-8", notice.Title))
		body = []byte(notice.Text)
	case config.PlainJSON:
		body, err = json.Marshal(notice)
	}
	return header, body, err
}

// post sends one request and follows no redirect. Its errors leave out the URL, which may be a secret.
func post(ctx context.Context, target string, header http.Header, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return errors.New("its URL is not valid: check `url` or `url_env` in your configuration")
	}
	request.Header = header
	client := http.Client{
		Timeout:       timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			return withURL.Err
		}
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return errors.New("it answered " + response.Status)
	}
	return nil
}
