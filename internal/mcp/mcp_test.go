package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"pawl/internal/run"
	"pawl/internal/testenv"
	"pawl/internal/tool"
)

// serverVariable makes the test binary act as a server on standard input and output.
const serverVariable = "PAWL_TEST_MCP_SERVER"

func TestMain(m *testing.M) {
	if os.Getenv(serverVariable) != "" {
		_ = newServer().Run(context.Background(), &sdk.StdioTransport{})
		return
	}
	m.Run()
}

func textResult(s string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: s}}}
}

func newServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	add := func(name, schema string, handle func(input string) *sdk.CallToolResult) {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(schema)},
			func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return handle(string(req.Params.Arguments)), nil
			})
	}
	const object = `{"type":"object"}`
	add("echo", object, textResult)
	add("huge", `{"type":"object","description":"`+strings.Repeat("x", maxSchemaBytes)+`"}`, textResult)
	add("fail", object, func(string) *sdk.CallToolResult {
		result := textResult("no such ticket")
		result.IsError = true
		return result
	})
	add("where", object, func(string) *sdk.CallToolResult {
		dir, _ := os.Getwd()
		return textResult(fmt.Sprintf("in %s with HOME=%q", dir, os.Getenv("HOME")))
	})
	add("exit", object, func(string) *sdk.CallToolResult {
		os.Exit(1)
		return nil
	})
	return server
}

// serveHTTP starts a server on loopback. It returns the URL, and the Authorization header of the last request.
func serveHTTP(t *testing.T) (string, *atomic.Pointer[string]) {
	t.Helper()
	var authorization atomic.Pointer[string]
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return newServer() }, nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		authorization.Store(new(r.Header.Get("Authorization")))
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, &authorization
}

func newClient(t *testing.T, config UserConfig, tools ...string) *Client {
	t.Helper()
	client := New(run.MCPServer{Name: "docs", Tools: tools}, config, nil)
	t.Cleanup(client.Close)
	return client
}

// noWorkspace serves a set of tools that do not use a checkout.
type noWorkspace struct{ tool.Workspace }

func (noWorkspace) Home() string { return "" }

func TestAnAgentGetsOnlyTheAllowedTools(t *testing.T) {
	url, authorization := serveHTTP(t)
	tools, err := newClient(t, UserConfig{URL: url, Token: "token"}, "fail", "echo").Tools(t.Context())
	testenv.Must(t, err)
	if len(tools) != 2 || tools[0].Name != "docs__fail" || tools[1].Name != "docs__echo" {
		t.Fatalf("got the tools %+v", tools)
	}
	set := tool.New(noWorkspace{}, t.TempDir(), 1000, tools)
	for name, want := range map[string]run.ToolResult{
		"docs__echo": {Output: `{"a":1}`},
		"docs__fail": {Output: "no such ticket", Failed: true},
	} {
		got, err := set.Run(t.Context(), "1", run.ToolCall{Name: name, Input: json.RawMessage(`{"a":1}`)})
		if got != want || err != nil {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, want)
		}
	}
	if got := *authorization.Load(); got != "Bearer token" {
		t.Errorf("the server got the authorization %q", got)
	}
}

func TestToolsSaysWhyAServerCannotBeUsed(t *testing.T) {
	url, _ := serveHTTP(t)
	for _, test := range []struct {
		config     UserConfig
		tool, want string
	}{
		{UserConfig{URL: url}, "absent", `no tool "absent". It has: echo, exit`},
		{UserConfig{URL: url}, "huge", "no input schema of at most 32 KiB"},
		{UserConfig{Run: "echo the database is down >&2; exit 1"}, "echo", "the database is down"},
	} {
		_, err := newClient(t, test.config, test.tool).Tools(t.Context())
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}

func TestARepositorysServerCannotBeOnLoopback(t *testing.T) {
	url, authorization := serveHTTP(t)
	client := New(run.MCPServer{Name: "docs", URL: url, Tools: []string{"echo"}}, UserConfig{}, nil)
	defer client.Close()
	if _, err := client.Tools(t.Context()); err == nil || authorization.Load() != nil {
		t.Errorf("the server was reached, with the error %v", err)
	}
}

func TestAUsersCommandIsIsolatedAndRestarted(t *testing.T) {
	executable, err := os.Executable()
	testenv.Must(t, err)
	client := newClient(t, UserConfig{Run: `exec "$SERVER"`, Env: []string{"SERVER=" + executable, serverVariable + "=1"}})
	input := json.RawMessage("{}")
	if _, err := client.call(t.Context(), "exit", input); err == nil {
		t.Fatal("a call that made the server exit succeeded")
	}
	<-client.sessionEnded
	const want = `in / with HOME=""`
	if got, err := client.call(t.Context(), "where", input); got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestResultText(t *testing.T) {
	embedded := func(contents sdk.ResourceContents) sdk.Content { return &sdk.EmbeddedResource{Resource: &contents} }
	for _, test := range []struct {
		content []sdk.Content
		want    string
	}{
		{[]sdk.Content{&sdk.TextContent{Text: "a"}, &sdk.TextContent{Text: "b"}}, "a\nb"},
		{[]sdk.Content{&sdk.ResourceLink{Name: "a", URI: "file:///a"}}, "a: file:///a"},
		{[]sdk.Content{embedded(sdk.ResourceContents{Text: "a"})}, "a"},
		{[]sdk.Content{embedded(sdk.ResourceContents{Blob: []byte{1}})}, "[a binary resource, left out]"},
		{[]sdk.Content{&sdk.ImageContent{}}, "[an image or a sound, left out]"},
		{nil, `{"n":1}`},
	} {
		result := &sdk.CallToolResult{Content: test.content, StructuredContent: map[string]int{"n": 1}}
		if got := resultText(result); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}
