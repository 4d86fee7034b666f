// Package notify sends notices to the user's webhooks when something needs attention.
//
// A notice is first queued in the ledger, which drops duplicates, and then sent. So each webhook gets each notice
// once, and a notice that cannot be sent is retried later.
package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// retryUnit sets the waits between tries, which are 1, 4, 9 and more units long.
	retryUnit = time.Minute
	// maxTries makes the tries last about five hours in all.
	maxTries = 10
	maxTitle = 200
	// maxText fits within the message limit of every kind of webhook.
	maxText = 1500
)

// Notifier queues notices and sends them to the user's webhooks.
type Notifier struct {
	Ledger   *ledger.Ledger
	Webhooks map[string]config.Webhook
	// Env supplies the variables that contain secret URLs and tokens.
	Env map[string]string
}

// Enqueue queues notices for the named webhooks, or for all webhooks if names is nil.
func (n Notifier) Enqueue(ctx context.Context, names []string, notices ...run.Notice) error {
	var errs []error
	for name := range n.Webhooks {
		if names != nil && !slices.Contains(names, name) {
			continue
		}
		for _, notice := range notices {
			notice.Title = text.FirstLine(notice.Title, maxTitle)
			notice.Text = text.TruncateMiddle(text.StripControl(strings.TrimSpace(notice.Text)), maxText)
			errs = append(errs, n.Ledger.NoticeQueue().Add(ctx, notice, name))
		}
	}
	return errors.Join(errs...)
}

// Flush sends the queued notices that are due. A notice that cannot be sent stays queued for a later call. Once a
// webhook has failed, Flush postpones that webhook's other notices too.
func (n Notifier) Flush(ctx context.Context) error {
	if len(n.Webhooks) == 0 {
		return nil
	}
	var errs []error
	down := map[string]bool{}
	for {
		queued, err := n.Ledger.NoticeQueue().Next(ctx, retryUnit)
		if queued == nil {
			return errors.Join(append(errs, err)...)
		}
		if down[queued.Webhook] {
			continue
		}
		// A notice for a webhook that has been removed from the configuration is dropped.
		if webhook, ok := n.Webhooks[queued.Webhook]; ok {
			err = send(ctx, webhook, n.Env, queued.Notice)
		}
		if err != nil {
			down[queued.Webhook] = true
			errs = append(errs, fmt.Errorf("the webhook %s: %w", queued.Webhook, err))
		}
		if err == nil || queued.Tries >= maxTries {
			errs = append(errs, n.Ledger.NoticeQueue().Done(ctx, queued))
		}
	}
}
