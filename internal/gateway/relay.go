package gateway

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// relay passes a provider's answer on to the agent. It holds the answer back until the model
// has produced some output, so that a call which fails before that can be retried unseen.
type relay struct {
	w    http.ResponseWriter
	resp *http.Response

	answer []byte
	// scanned is how much of the answer is known to hold no output, and sent is how much the agent has.
	scanned, sent int
}

// read reads the whole answer, and calls alive whenever more of it arrives.
func (r *relay) read(alive func()) {
	for chunk := make([]byte, 32<<10); ; {
		n, err := r.resp.Body.Read(chunk)
		alive()
		r.answer = append(r.answer, chunk[:n]...)
		if r.begun() || bytes.Contains(chunk[:n], []byte("\n")) && r.hasOutput() {
			r.send()
		}
		if err != nil {
			return
		}
	}
}

// begun reports whether the agent has been sent anything.
func (r *relay) begun() bool { return r.sent > 0 }

func (r *relay) hasOutput() bool {
	for line := range bytes.Lines(r.answer[r.scanned:]) {
		if r.resp.StatusCode != http.StatusOK || !bytes.HasSuffix(line, []byte("\n")) {
			break
		}
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok && isOutput(gjson.ParseBytes(data)) {
			return true
		}
		r.scanned += len(line)
	}
	return false
}

// outputless are the types of the events that open a stream, keep it open, or report its failure.
var outputless = []string{
	"message_start", "response.created", "response.queued", "response.in_progress",
	"ping", "keepalive", "error", "response.failed",
}

// isOutput reports whether an event, in any dialect, is part of the model's reply.
func isOutput(event gjson.Result) bool {
	if !event.IsObject() || event.Get("error").Type != gjson.Null || slices.Contains(outputless, event.Get("type").Str) {
		return false
	}
	if !event.Get("choices").Exists() {
		return true
	}
	// A stream of Chat Completions opens with a delta that has only the role.
	for field, value := range event.Get("choices.0.delta").ForEach {
		if field.Str != "role" && value.String() != "" {
			return true
		}
	}
	return false
}

func (r *relay) writeHeader() {
	for _, name := range []string{"Content-Type", "Retry-After", "Request-Id", "X-Request-Id", "X-Should-Retry"} {
		r.w.Header()[name] = r.resp.Header[name]
	}
	r.w.WriteHeader(r.resp.StatusCode)
}

// send passes on what the agent does not have yet.
func (r *relay) send() {
	if !r.begun() {
		r.writeHeader()
	}
	// An agent that has gone, or stopped reading, changes nothing of the bill.
	control := http.NewResponseController(r.w)
	_ = control.SetWriteDeadline(time.Now().Add(time.Minute))
	_, _ = r.w.Write(r.answer[r.sent:])
	_ = control.Flush()
	r.sent = len(r.answer)
}

// sendFailure passes on an error that was held back. Some servers repeat the key that they refuse.
func (r *relay) sendFailure(redact func(string) string) {
	r.writeHeader()
	_, _ = io.WriteString(r.w, redact(string(r.answer)))
}
