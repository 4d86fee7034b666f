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

// These limits bound the memory that a reply can take. They are several times what real servers send.
const (
	// textBytesPerToken is how many bytes of text a reply may have for each token of the output limit.
	textBytesPerToken = 48
	// wireBytesPerToken is how many bytes the stream may have for each token of the output limit.
	wireBytesPerToken = 1024
	// slackBytes is added for the sake of short output limits.
	slackBytes = 2 << 20
)

// drainTimeout is how long the response may take to end after the reply has finished.
// Reading a response to its end frees the connection for the next call.
const drainTimeout = 100 * time.Millisecond

// stream is a response body that tallies usage as it is read, enforces the meter's timeouts, and settles its call when
// it is closed.
type stream struct {
	call *call
	body io.ReadCloser
	// free means that the call never reached a model.
	free bool
	// streamRequested means that the request asked for a stream of events.
	streamRequested bool

	ctx        context.Context //nolint:containedctx // Read and Close have no context parameter.
	cancel     context.CancelCauseFunc
	idleTimer  *time.Timer
	totalTimer *time.Timer

	tally tally
	// line is the current line or, if singleJSON is set, the entire body.
	line []byte
	// started means that more than white space has arrived. Some servers send white space to keep the connection open.
	started bool
	// singleJSON means that the body is one JSON value instead of a stream of events.
	singleJSON bool
	// document means that the body is JSON or HTML instead of a stream of events.
	document bool
	// size counts the bytes that have been read.
	size   int
	closed bool
}

func newStream(ctx context.Context, c *call) *stream {
	s := &stream{call: c}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	m := c.meter
	s.idleTimer = time.AfterFunc(m.IdleTimeout, func() {
		s.cancel(fmt.Errorf("the provider sent nothing for %s", m.IdleTimeout))
	})
	s.totalTimer = time.AfterFunc(m.Timeout, func() {
		s.cancel(fmt.Errorf("the reply was not finished after %s", m.Timeout))
	})
	return s
}

func (s *stream) Read(p []byte) (int, error) {
	if err := s.checkSize(); err != nil {
		s.call.receipt.Err = run.ErrorProvider.Errorf("%w", err)
		return 0, err
	}
	n, err := s.body.Read(p)
	s.scan(p[:n])
	if err != nil && !errors.Is(err, io.EOF) {
		err = s.explain(err)
	}
	return n, err
}

// scan updates the tally and the idle timer from the next bytes of the body.
func (s *stream) scan(data []byte) {
	m := s.call.meter
	s.size += len(data)
	if start := bytes.TrimSpace(data); !s.started && len(start) > 0 {
		s.started = true
		s.singleJSON = start[0] == '{' || start[0] == '['
		s.document = s.singleJSON || start[0] == '<'
	}
	if len(data) > 0 && s.tally.thinking {
		s.idleTimer.Reset(m.IdleTimeout) // A model that hides its thoughts sends only pings until it has finished them.
	}
	for part := range bytes.Lines(data) {
		s.line = append(s.line, part...)
		if s.singleJSON || part[len(part)-1] != '\n' {
			continue
		}
		if payload, ok := bytes.CutPrefix(s.line, []byte("data:")); ok {
			event := gjson.ParseBytes(payload)
			m.Dialect.observe(&s.tally, event)
			if event.Get("type").Str != "ping" { // A proxy continues to ping even if the model has hung.
				s.idleTimer.Reset(m.IdleTimeout)
			}
		}
		s.line = s.line[:0]
	}
}

// OverlongError means that a server sent far more than the call's output limit allows.
type OverlongError struct {
	// Limit is in tokens.
	Limit int64
}

func (e OverlongError) Error() string {
	return fmt.Sprintf("the reply is far longer than its limit of %d tokens: "+
		"check that the provider honors output limits", e.Limit)
}

// checkSize bounds the memory that a reply can take.
func (s *stream) checkSize() error {
	// The Responses API repeats the request's instructions and tools in several events, and the text at the end.
	tokens := s.call.bound.Output
	maxText := slackBytes + int64(len(s.call.preamble)) + tokens*textBytesPerToken
	maxWire := 4*maxText + tokens*wireBytesPerToken
	if int64(max(s.tally.outputBytes, len(s.line))) > maxText || int64(s.size) > maxWire {
		return OverlongError{Limit: tokens}
	}
	return nil
}

// explain replaces "context canceled" with the cause, such as the timeout that expired.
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
			s.totalTimer.Reset(drainTimeout)
			_, _ = io.Copy(io.Discard, s) // The reply is complete even if this fails.
		}
		_ = s.body.Close()
	}
	if s.singleJSON && gjson.ValidBytes(s.line) {
		for _, event := range gjson.ParseBytes(s.line).Array() {
			s.call.meter.Dialect.observe(&s.tally, event)
		}
	}
	if s.streamRequested && s.document && !s.free && !s.tally.failed && s.call.receipt.Err == nil {
		// The run ends, because every retry would get the same answer and each may be billed.
		s.call.receipt.Err = run.ErrorProvider.Errorf("the provider did not answer with a stream: check its base_url and api")
	}
	s.idleTimer.Stop()
	s.totalTimer.Stop()
	s.cancel(nil)
	return s.call.settle(s.ctx, &s.tally, s.free)
}
