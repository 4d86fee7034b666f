// Package ollama gets facts about a model from Ollama's native API that its OpenAI-compatible API does not provide.
package ollama

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/model"
)

// SmallestWindow is the context that Ollama gives a model by default on a GPU with less than 24 GiB.
const SmallestWindow = 4096

const (
	// loadTimeout is Ollama's own default limit for loading a model.
	loadTimeout      = 5 * time.Minute
	maxResponseBytes = 16 << 20
)

// ErrCloud means that a model runs in Ollama's cloud, which is not free.
var ErrCloud = errors.New("the model runs in Ollama's cloud")

var cloudTag = regexp.MustCompile(`(?i):(.*-)?cloud$`)

// InCloud reports whether a model's name or its server's URL shows that the model runs in Ollama's cloud.
func InCloud(e model.Endpoint) bool {
	server, err := url.Parse(e.BaseURL)
	hosted := err == nil && strings.HasSuffix("."+strings.ToLower(server.Hostname()), ".ollama.com")
	return hosted || cloudTag.MatchString(e.Model)
}

// Window returns the size of the context with which Ollama runs a model. Ollama decides the size when it loads the
// model, so Window loads it. Window returns [ErrCloud] for a local name that stands for a cloud model.
func Window(ctx context.Context, e model.Endpoint) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	request, _ := json.Marshal(map[string]string{"model": e.Model}) // Strings always marshal.
	details, err := call(ctx, e, http.MethodPost, "/api/show", request)
	if err != nil {
		return 0, err
	}
	if details.Get("remote_host").Str != "" {
		return 0, ErrCloud
	}
	// A request with no prompt only loads the model.
	if _, err := call(ctx, e, http.MethodPost, "/api/generate", request); err != nil {
		return 0, err
	}
	running, err := call(ctx, e, http.MethodGet, "/api/ps", nil)
	if err != nil {
		return 0, err
	}
	for _, m := range running.Get("models").Array() {
		name, window := m.Get("name").Str, m.Get("context_length").Int()
		if window > 0 && (strings.EqualFold(name, e.Model) || strings.EqualFold(name, e.Model+":latest")) {
			return window, nil
		}
	}
	return 0, errors.New("/api/ps does not give the model's context")
}

// call makes one request to Ollama's native API, and returns the JSON of the response.
func call(ctx context.Context, e model.Endpoint, method, path string, body []byte) (gjson.Result, error) {
	root := strings.TrimSuffix(strings.TrimSuffix(e.BaseURL, "/"), "/v1")
	req, err := http.NewRequestWithContext(ctx, method, root+path, bytes.NewReader(body))
	if err != nil {
		return gjson.Result{}, err
	}
	req.Header.Set("Content-Type", "application/json")
	if e.Key != "" {
		req.Header.Set("Authorization", "Bearer "+e.Key)
	}
	resp, err := e.HTTPClient().Do(req)
	if err != nil {
		return gjson.Result{}, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return gjson.Result{}, fmt.Errorf("%s answered %s", path, resp.Status)
	}
	answer, err := io.ReadAll(io.LimitReader(resp.Body, maxResponseBytes))
	return gjson.ParseBytes(answer), err
}
