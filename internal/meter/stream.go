package meter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/run"
)

const (
	// A reply's text may have textPerToken bytes, and its stream wirePerToken bytes, for each token of the
	// output limit. Both are several times what real servers send. slack is added for short limits.
	textPerToken, wirePerToken = 48, 1024
	slack                      = 2 << 20
	maxRejection               = 64 << 10
	// drainFor is how long a finished reply may take to end its response, which frees the connection for the next call.
	drainFor = 100 * time.Millisecond
)

// stream is a response body that tallies usage as it is read, ends at its
// deadlines, and settles its call when it is closed.
type stream struct {
	call *call
	body io.ReadCloser
	// unbilled means that the call never reached a model.
	unbilled bool

	ctx         context.Context //nolint:containedctx // Read and Close take none.
	cancel      context.CancelCauseFunc
	idle, total *time.Timer

	tally tally
	line  []byte
	// whole means that the reply is one JSON value, and no stream. line is then all of it.
	whole bool
	// wanted means that the request asked for a stream, and document that the answer is JSON or HTML instead.
	wanted, document bool
	// begun means that more than blanks have come. Some servers send those to keep the connection open.
	begun  bool
	size   int
	closed bool
}

func newStream(ctx context.Context, c *call) *stream {
	s := &stream{call: c}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	m := c.meter
	s.idle = time.AfterFunc(m.IdleTimeout, func() { s.cancel(fmt.Errorf("the provider sent nothing for %s", m.IdleTimeout)) })
	s.total = time.AfterFunc(m.Timeout, func() { s.cancel(fmt.Errorf("the reply was not finished after %s", m.Timeout)) })
	return s
}

func (s *stream) Read(p []byte) (int, error) {
	if err := s.checkSize(); err != nil {
		s.call.receipt.Err = run.ErrorProvider.Errorf("%w", err)
		return 0, err
	}
	n, err := s.body.Read(p)
	if start := bytes.TrimSpace(p[:n]); !s.begun && len(start) > 0 {
		s.begun, s.whole = true, start[0] == '{' || start[0] == '['
		s.document = s.whole || start[0] == '<'
	}
	if s.size += n; n > 0 && s.tally.thinking {
		s.idle.Reset(s.call.meter.IdleTimeout) // A model that hides its thoughts sends only pings until it has finished them.
	}
	for part := range bytes.Lines(p[:n]) {
		if s.line = append(s.line, part...); s.whole || part[len(part)-1] != '\n' {
			continue
		}
		if data, ok := bytes.CutPrefix(s.line, []byte("data:")); ok {
			event := gjson.ParseBytes(data)
			s.call.meter.Dialect.observe(&s.tally, event)
			if event.Get("type").Str != "ping" { // A proxy goes on pinging for a model that has hung.
				s.idle.Reset(s.call.meter.IdleTimeout)
			}
		}
		s.line = s.line[:0]
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = s.explain(err)
	}
	return n, err
}

// OverlongError says that a server sent far more than the call's output limit allows.
type OverlongError struct {
	// Limit is in tokens.
	Limit int64
}

func (e OverlongError) Error() string {
	return fmt.Sprintf("the reply is far longer than its limit of %d tokens: check that the provider honors output limits", e.Limit)
}

// checkSize bounds the memory that a reply can take.
func (s *stream) checkSize() error {
	// The Responses API repeats the request's instructions and tools in several events, and the text at the end.
	tokens, frame := s.call.bound.Output, int64(len(s.call.frame))
	text := slack + frame + tokens*textPerToken
	if int64(max(s.tally.written, len(s.line))) > text || int64(s.size) > 4*text+tokens*wirePerToken {
		return OverlongError{Limit: tokens}
	}
	return nil
}

// explain replaces "context canceled" with the deadline that passed.
func (s *stream) explain(err error) error {
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	return err
}

func (s *stream) Close() error {
	if s.closed {
		return nil
	}
	s.closed = true
	if s.body != nil {
		if s.tally.stopped {
			s.total.Reset(drainFor)
			_, _ = io.Copy(io.Discard, s) // The reply is whole either way.
		}
		_ = s.body.Close()
	}
	if s.whole && gjson.ValidBytes(s.line) {
		for _, event := range gjson.ParseBytes(s.line).Array() {
			s.call.meter.Dialect.observe(&s.tally, event)
		}
	}
	if s.wanted && s.document && !s.unbilled && !s.tally.failed && s.call.receipt.Err == nil {
		// The same would come of every retry, and each may be billed.
		s.call.receipt.Err = run.ErrorProvider.Errorf("the provider did not answer with a stream: check its base_url and api")
	}
	s.idle.Stop()
	s.total.Stop()
	s.cancel(nil)
	return s.call.settle(s.ctx, &s.tally, s.unbilled)
}
