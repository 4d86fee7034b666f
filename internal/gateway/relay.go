package gateway

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// relay passes a provider's response on to the agent. It holds the response back until the model has produced some
// output, so that a call which fails earlier can be retried without the agent noticing.
type relay struct {
	w    http.ResponseWriter
	resp *http.Response

	// body holds the part of the response that has arrived.
	body []byte
	// scanned is how much of body is known to contain no output.
	scanned int
	// sent is how much of body the agent has received.
	sent int
}

// read reads the entire response, and calls keepAlive whenever more of it arrives.
func (r *relay) read(keepAlive func()) {
	chunk := make([]byte, 32<<10)
	for {
		n, err := r.resp.Body.Read(chunk)
		keepAlive()
		r.body = append(r.body, chunk[:n]...)
		if r.started() || bytes.Contains(chunk[:n], []byte("\n")) && r.hasOutput() {
			r.send()
		}
		if err != nil {
			return
		}
	}
}

// started reports whether the agent has been sent anything.
func (r *relay) started() bool { return r.sent > 0 }

// hasOutput scans the complete lines that have arrived, and reports whether any is part of the model's reply.
func (r *relay) hasOutput() bool {
	for line := range bytes.Lines(r.body[r.scanned:]) {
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

// nonOutputEvents are the types of the events that open a stream, keep it open, or report its failure.
var nonOutputEvents = []string{
	"message_start", "response.created", "response.queued", "response.in_progress",
	"ping", "keepalive", "error", "response.failed",
}

// isOutput reports whether an event, in any dialect, is part of the model's reply.
func isOutput(event gjson.Result) bool {
	isError := event.Get("error").Type != gjson.Null
	if !event.IsObject() || isError || slices.Contains(nonOutputEvents, event.Get("type").Str) {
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
	if !r.started() {
		r.writeHeader()
	}
	// Errors are ignored, because the bill is the same if the agent has gone or has stopped reading.
	control := http.NewResponseController(r.w)
	_ = control.SetWriteDeadline(time.Now().Add(time.Minute))
	_, _ = r.w.Write(r.body[r.sent:])
	_ = control.Flush()
	r.sent = len(r.body)
}

// sendFailure passes on an error that was held back. It redacts the error, because some servers repeat a rejected key.
func (r *relay) sendFailure(redact func(string) string) {
	r.writeHeader()
	_, _ = io.WriteString(r.w, redact(string(r.body)))
}
