// Package notify tells people what needs them, once each, through webhooks.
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
	"slices"
	"strings"
	"time"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	timeout = 10 * time.Second
	// A post is tried after 1, 4, 9 and more pauses: for about five hours in all.
	pause, maxTries = time.Minute, 10
	// maxText fits the shortest message that any kind takes.
	maxText = 1500
)

// Notifier has the user's webhooks.
type Notifier struct {
	Ledger   *ledger.Ledger
	Webhooks map[string]config.Webhook
	Env      map[string]string
}

// Tell has notices sent to the webhooks that are named or, with nil, to all.
func (n Notifier) Tell(ctx context.Context, names []string, notices ...run.Notice) (err error) {
	for name := range n.Webhooks {
		for _, notice := range notices {
			if names == nil || slices.Contains(names, name) {
				notice.Title, notice.Text = text.Line(notice.Title, 200), text.Clip(text.Plain(strings.TrimSpace(notice.Text)), maxText)
				err = errors.Join(err, n.Ledger.Notify(ctx, notice, name))
			}
		}
	}
	return err
}

// Flush sends what is due. What fails is kept, and tried again by a later call.
func (n Notifier) Flush(ctx context.Context) (failed error) {
	down := map[string]bool{}
	for len(n.Webhooks) > 0 {
		post, err := n.Ledger.TakePost(ctx, pause)
		if post == nil {
			return errors.Join(failed, err)
		}
		webhook, known := n.Webhooks[post.Webhook]
		if down[post.Webhook] {
			continue
		} else if known {
			err = n.send(ctx, webhook, post.Notice)
		}
		if down[post.Webhook] = err != nil; err != nil {
			failed = errors.Join(failed, fmt.Errorf("the webhook %s: %w", post.Webhook, err))
		}
		if err == nil || post.Tries >= maxTries {
			failed = errors.Join(failed, n.Ledger.ClosePost(ctx, post))
		}
	}
	return nil
}

func (n Notifier) send(ctx context.Context, w config.Webhook, notice run.Notice) error {
	for _, name := range []string{w.URLEnv, w.TokenEnv} {
		if name != "" && n.Env[name] == "" {
			return fmt.Errorf("set %s", name)
		}
	}
	address, token := cmp.Or(w.URL, strings.TrimSpace(n.Env[w.URLEnv])), strings.TrimSpace(n.Env[w.TokenEnv])
	header, message := http.Header{"Content-Type": {"application/json"}}, text.Defuse(notice.Title+"\n"+notice.Text)
	var body []byte // Nothing but text is marshalled, which cannot fail.
	switch w.Kind {
	case config.Slack:
		body, _ = json.Marshal(struct {
			Text   string `json:"text"`
			Markup bool   `json:"mrkdwn"`
			Unfurl bool   `json:"unfurl_links"`
		}{Text: strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(message)})
	case config.Telegram:
		address, token = strings.TrimSuffix(cmp.Or(address, "https://api.telegram.org"), "/")+"/bot"+token+"/sendMessage", ""
		body, _ = json.Marshal(struct {
			Chat      string `json:"chat_id"`
			Text      string `json:"text"`
			NoPreview bool   `json:"disable_web_page_preview"`
		}{w.Chat, message, true})
	case config.Ntfy:
		body, header = []byte(notice.Text), http.Header{"Content-Type": {"text/plain; charset=utf-8"}, "Title": {mime.BEncoding.Encode("UTF-8", notice.Title)}}
	case config.PlainJSON:
		body, _ = json.Marshal(notice)
	}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	return post(ctx, address, header, body)
}

// post leaves the address out of its errors, as that may be a secret.
func post(ctx context.Context, address string, header http.Header, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return errors.New("its address is not a URL")
	}
	req.Header = header
	client := http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	if resp.Body.Close(); resp.StatusCode >= http.StatusMultipleChoices {
		return errors.New("it answered " + resp.Status)
	}
	return nil
}
