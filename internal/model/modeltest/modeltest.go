// Package modeltest provides a scripted model behind a real HTTP server on loopback.
// The server supports all four dialects, and checks a conversation as strictly as the real APIs do.
package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/run"
)

// Reply describes how the model responds to one request.
type Reply struct {
	Thinking string `json:"thinking"`
	Text     string `json:"text"`
	Calls    []Call `json:"calls"`
	// Pieces is how many deltas a text is streamed in. By default there are two.
	Pieces int `json:"pieces"`
	// Stop is the stop reason on the wire. By default it follows from Calls.
	Stop string `json:"stop"`

	// ThinkFor is how many tokens the model thinks for before it answers. They are billed as output.
	// If they use up the request's output limit, the reply is cut off with no text and no calls.
	ThinkFor int64 `json:"think_for"`

	// Error, if set, is reported in the vendor's format.
	Error Error `json:"error"`
	// ErrorAt is the point in the response at which Error is reported.
	ErrorAt Point `json:"error_at"`

	// Usage is the usage that is reported. The default is one token for every four bytes.
	Usage *run.Tokens `json:"usage"`
	// FillOutput reports that the reply used the request's entire output limit.
	FillOutput bool `json:"fill_output"`
	// NoUsage omits the usage.
	NoUsage bool `json:"no_usage"`

	// Cut closes the stream before its stop reason.
	Cut bool `json:"cut"`
	// Hang makes the stream fall silent before its stop reason.
	Hang bool `json:"hang"`
	// Ping makes a stream that hangs send pings.
	Ping bool `json:"ping"`
	// Delay is how long the server waits before it responds.
	Delay time.Duration `json:"delay_ns"`
	// After, if set, holds the reply back until it is closed.
	After <-chan struct{} `json:"-"`

	// Status, if set, makes the server respond with Body and Header instead of a model's reply.
	Status int               `json:"status"`
	Body   string            `json:"body"`
	Header map[string]string `json:"header"`
}

// cutOff is each dialect's stop reason for a reply that reached its output limit.
var cutOff = [...]string{messages: "max_tokens", chat: "length", responses: "max_output_tokens", gemini: "MAX_TOKENS"}

// resolve turns what the script asked for into what goes on the wire for one request.
func (r Reply) resolve(req Request) Reply {
	if r.ThinkFor > 0 {
		r.Thinking = cmp.Or(r.Thinking, "Thinking.")
		if limit := req.MaxOutput(); limit > 0 && r.ThinkFor >= limit {
			r.Text, r.Calls = "", nil
			r.Stop = cutOff[req.dialect()]
			r.FillOutput = true
		}
	}
	if r.Error != "" {
		return r.withError(req)
	}
	return r
}

// Call is a tool call. Input is sent unchanged, so it does not have to be valid JSON.
type Call struct {
	Name  string `json:"name"`
	Input string `json:"input"`
	// Custom makes it a call of the Responses API whose input is free text.
	Custom bool `json:"custom"`
}

// Say returns a reply that ends the turn.
func Say(text string) Reply { return Reply{Text: text} }

// Use returns a reply that calls one tool, with string inputs given as name, value, name, value.
func Use(tool string, pairs ...string) Reply {
	input := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		input[pair[0]] = pair[1]
	}
	return Reply{Calls: []Call{{Name: tool, Input: marshal(input)}}}
}

// Shell returns a reply that runs a command.
func Shell(command string) Reply { return Use("shell", "command", command) }

// Request is a request that the server received.
type Request struct {
	// N counts requests from 0.
	N      int
	At     time.Time
	Header http.Header
	Body   string
	// Path determines the request's dialect.
	Path     string
	Host     string
	Streamed bool
}

// dialect is one of the four APIs.
type dialect int

const (
	messages dialect = iota
	chat
	responses
	gemini
)

func (r Request) dialect() dialect {
	switch path.Base(r.Path) {
	case "messages":
		return messages
	case "completions":
		return chat
	case "responses":
		return responses
	default:
		return gemini
	}
}

// Get returns the part of the body at a gjson path.
func (r Request) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

// MaxOutput returns the request's output limit.
func (r Request) MaxOutput() int64 {
	return r.Get("[max_tokens,max_completion_tokens,max_output_tokens,generationConfig.maxOutputTokens]|0").Int()
}

// Messages returns the conversation.
func (r Request) Messages() []gjson.Result { return r.Get("[messages,input,contents]|0").Array() }

func fromModel(message gjson.Result) bool {
	role := cmp.Or(message.Get("role").Str, message.Get("type").Str)
	return role == "assistant" || role == "model" || role == "reasoning" || strings.HasSuffix(role, "_call")
}

// NewText returns the text that follows the model's last reply in the request.
func (r Request) NewText() string {
	var news strings.Builder
	for _, message := range r.Messages() {
		if fromModel(message) {
			news.Reset()
		} else if message.Get("role").Str != "system" {
			writeText(&news, message)
		}
	}
	return news.String()
}

func writeText(w io.Writer, holder gjson.Result) {
	for _, part := range holder.Get("[content,output,parts,functionResponse.response.*]|0").Array() {
		if text := cmp.Or(part.Str, part.Get("text").Str); text != "" {
			fmt.Fprintln(w, text)
		}
		if part.IsObject() {
			writeText(w, part)
		}
	}
}

// Script chooses the reply to a request. It is called for one request at a time.
type Script func(Request) Reply

// Sequence plays replies in order, and then repeats the last.
func Sequence(replies ...Reply) Script {
	return func(r Request) Reply { return replies[min(r.N, len(replies)-1)] }
}

// Server is a running scripted model.
type Server struct {
	// URL is the base URL for Anthropic's SDK and Google's SDK. OpenAI's SDK needs URL + "/v1".
	URL string

	http     *httptest.Server
	mu       sync.Mutex
	script   Script
	requests []Request
	ollama   ollamaState
}

// Start serves script until Close.
func Start(script Script) *Server {
	s := &Server{script: script, ollama: ollamaState{window: 4096}}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.http.URL
	return s
}

// Play replaces the script, and forgets the requests so far.
func (s *Server) Play(script Script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script, s.requests = script, nil
}

// Requests returns the requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Close stops the server.
func (s *Server) Close() {
	s.http.CloseClientConnections()
	s.http.Close()
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || s.serveOllama(w, r, body) {
		return
	}
	req, reply := s.choose(Request{
		At:       time.Now(),
		Header:   r.Header,
		Body:     string(body),
		Path:     r.URL.Path,
		Host:     r.Host,
		Streamed: gjson.GetBytes(body, "stream").Bool() || strings.Contains(r.URL.Path, ":stream"),
	})
	if reply.After != nil {
		select {
		case <-reply.After:
		case <-r.Context().Done():
			return
		}
	}
	select {
	case <-time.After(reply.Delay):
	case <-r.Context().Done():
		return
	}
	reply = reply.resolve(req)
	if reply.Status != 0 {
		for name, value := range reply.Header {
			w.Header().Set(name, value)
		}
		w.WriteHeader(reply.Status)
		_, _ = io.WriteString(w, reply.Body)
		return
	}
	out := stream{w: w, req: req, reply: reply, gone: r.Context().Done()}
	switch req.dialect() {
	case messages:
		out.messages()
	case chat:
		out.chat()
	case responses:
		out.responses()
	default:
		out.gemini()
	}
}

// choose numbers and stores a request. It returns the script's reply, or an error if a vendor would reject the request.
func (s *Server) choose(req Request) (Request, Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	req.N = len(s.requests)
	s.requests = append(s.requests, req)
	if err := checkKey(req); err != nil {
		return req, anthropicError(http.StatusUnauthorized, "authentication_error", err.Error()).reply(req.dialect())
	}
	if err := checkOptions(req); err != nil {
		return req, badRequest(req.dialect(), err)
	}
	if err := checkHistory(req); err != nil {
		return req, badRequest(req.dialect(), err)
	}
	return req, s.script(req)
}

type object = map[string]any

func marshal(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}
