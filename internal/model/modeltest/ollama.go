package modeltest

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// OllamaCloudCopy is a local model name that the server's Ollama API reports as a cloud model.
const OllamaCloudCopy = "cloud-copy"

// ollamaState is what Ollama's native API reports about the scripted model.
type ollamaState struct {
	// window is the context that a model is loaded with. Ollama's default on a small GPU is 4,096.
	window int64
	loaded string
}

// SetOllamaWindow sets the size of the context with which the server's Ollama API loads a model.
func (s *Server) SetOllamaWindow(tokens int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ollama = ollamaState{window: tokens}
}

// serveOllama serves the routes of Ollama's native API, and reports whether the request was for such a route.
// These routes call no model, so they are not included in [Server.Requests].
func (s *Server) serveOllama(w http.ResponseWriter, r *http.Request, body []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch r.Method + " " + r.URL.Path {
	case "POST /api/show":
		shown := object{"capabilities": []string{"completion", "tools"}}
		if strings.HasPrefix(gjson.GetBytes(body, "model").Str, OllamaCloudCopy) {
			shown["remote_host"], shown["remote_model"] = "https://ollama.com:443", "m"
		}
		fmt.Fprint(w, marshal(shown))
	case "POST /api/generate":
		// A request with no prompt only loads the model.
		name := gjson.GetBytes(body, "model").Str
		s.ollama.loaded = name
		if !strings.Contains(name, ":") {
			s.ollama.loaded += ":latest"
		}
		fmt.Fprint(w, marshal(object{"model": name, "response": "", "done": true, "done_reason": "load"}))
	case "GET /api/ps":
		models := []object{}
		if name := s.ollama.loaded; name != "" {
			models = append(models, object{"name": name, "model": name, "context_length": s.ollama.window})
		}
		fmt.Fprint(w, marshal(object{"models": models}))
	default:
		return false
	}
	return true
}
