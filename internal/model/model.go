// Package model defines what the agent needs from a language model, whichever API serves the model.
// Each subpackage adapts one API, or dialect, and maps its quirks onto the stop reasons of package run.
package model

import (
	"context"
	"encoding/json"
	"net/http"

	"pawl/internal/run"
)

// Client sends one request and returns the complete reply. It never retries.
// If a call gets no reply, the error has an [ErrorKind].
type Client interface {
	Send(ctx context.Context, req Request) (run.Reply, error)
}

// Endpoint describes where and how a model is served.
type Endpoint struct {
	// Model is the server's name for the model.
	Model   string
	BaseURL string
	// Key is empty for a server that needs no key.
	Key string
	// Vendor means that the server belongs to the maker of the API, and is not just compatible with it.
	Vendor bool
	// Cloud means that the server belongs to Amazon or Microsoft.
	Cloud bool
	// HourCache asks Claude to keep a prompt in its cache for an hour instead of five minutes.
	HourCache bool
	Traits
	// Transport carries every call. Outside tests, it is the meter.
	Transport http.RoundTripper
}

// HTTPClient returns a client that does not follow redirects, so that the key goes only to the configured server.
func (e Endpoint) HTTPClient() *http.Client {
	return &http.Client{
		Transport:     e.Transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Request is a conversation so far.
type Request struct {
	System    string
	Tools     []Tool
	Turns     []Turn
	MaxOutput int64
	// Effort is how hard the model should think.
	Effort run.Effort
	// EffortChosen means that the user set Effort.
	EffortChosen bool
	// MustCall forces the model to call a tool. Clients ignore it for a model that is known to reject the option.
	MustCall bool
}

// Tool describes a tool to the model.
type Tool struct {
	Name        string
	Description string
	// Schema is the JSON Schema of the tool's input.
	Schema json.RawMessage
}

// Turn is a message to the model, together with the model's reply.
type Turn struct {
	// Results answer the tool calls of the previous turn.
	Results []run.ToolResult
	Text    string
	// Reply is nil in the last turn of a request.
	Reply *run.Reply
}

// Finalize sets a reply's stop reason, given the reason that the API stated. Complete tool calls mean that the turn
// continues, even if the server said that it was over. A reply that was cut off or blocked loses its calls, so that
// they cannot run, and loses its native form, so that it is not sent back to the API. Any thinking is removed
// from the text, but stays in the native form.
func Finalize(reply run.Reply, stated run.StopReason, callsComplete bool) run.Reply {
	reply.Stop = stated
	reply.Text = withoutThinking(reply.Text)
	if stated == run.StopEndTurn || stated == run.StopToolUse {
		switch {
		case !callsComplete, stated == run.StopToolUse && len(reply.Calls) == 0:
			reply.Stop = run.StopBrokenCall
		case len(reply.Calls) > 0:
			reply.Stop = run.StopToolUse
			return reply
		case reply.Text != "":
			return reply
		}
	}
	reply.Calls, reply.Native = nil, nil
	return reply
}

// Placeholder replaces a reply with no native form in the history, because the APIs reject an empty message and some
// reject two user messages in a row.
const Placeholder = "(no complete reply)"
