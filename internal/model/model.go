// Package model is what the agent needs from a language model, whichever API
// serves it. The adapters below it map their dialect and its quirks onto the
// stop reasons of package run.
package model

import (
	"context"
	"encoding/json"
	"net/http"

	"pawl/internal/run"
)

// Client sends one request and returns the whole reply. It never retries.
// A call that brings no reply returns a [*Fault].
type Client interface {
	Send(ctx context.Context, req Request) (run.Reply, error)
}

// Endpoint is where a model is served.
type Endpoint struct {
	// Model is the server's own name for it.
	Model   string
	BaseURL string
	// Key is empty for a server that needs none.
	Key string
	// Vendor says that the server is the API's own maker, not a compatible one.
	Vendor bool
	// Cloud says that the server is Amazon's or Microsoft's.
	Cloud bool
	// HourCache asks Claude to keep a prompt in its cache for an hour, in place of five minutes.
	HourCache bool
	Traits
	// Transport carries every call. It is the meter.
	Transport http.RoundTripper
}

// HTTPClient returns a client that follows no redirect, so that the key goes only where the user sent it.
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
	// Effort is how hard the model should think. EffortChosen means that the user set it.
	Effort       run.Effort
	EffortChosen bool
	// MustCall has the server allow no reply but a call. Clients ignore it for a model known to refuse that.
	MustCall bool
}

// Tool describes a tool to the model.
type Tool struct {
	Name, Description string
	// Schema is the JSON Schema of its input.
	Schema json.RawMessage
}

// Turn is a message to the model and, for all but the last, its reply.
type Turn struct {
	// Results answer the calls of the turn before.
	Results []run.ToolResult
	Text    string
	Reply   *run.Reply
}

// Conclude completes a reply whose API gave the stop reason stated. Whole tool
// calls mean "go on" even where the server said that the turn was over. A
// reply that is cut short or blocked keeps no call, so none can run, and
// nothing of it goes back to the API.
func Conclude(reply run.Reply, stated run.StopReason, callsWhole bool) run.Reply {
	reply.Stop = stated
	if stated == run.StopEndTurn || stated == run.StopToolUse {
		switch {
		case !callsWhole, stated == run.StopToolUse && len(reply.Calls) == 0:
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

// Placeholder stands in the history for a reply that has no native form, since
// the APIs refuse an empty message and some refuse two from the user in a row.
const Placeholder = "(no complete reply)"
