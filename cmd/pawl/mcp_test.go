package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"pawl/internal/model/modeltest"
)

// whoTool is an MCP tool that says whether the caller sent the user's token. Its answer is padded to a megabyte.
func whoTool(_ context.Context, req *sdk.CallToolRequest, _ struct{}) (*sdk.CallToolResult, any, error) {
	known := req.Extra.Header.Get("Authorization") == "Bearer sk-mock-0123456789"
	answer := &sdk.TextContent{Text: fmt.Sprint("known: ", known, strings.Repeat(".", 1<<20))}
	return &sdk.CallToolResult{Content: []sdk.Content{answer}}, nil, nil
}

func TestOnlyAnMCPServerThatTheUserDeclaredGetsItsToken(t *testing.T) {
	t.Parallel()
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "who"}, whoTool)
	site := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	defer site.Close()
	config := fmt.Sprintf("mcp: {site: {url: %q, token_env: MOCK_KEY}}\nallow_private: [%q]\n",
		site.URL, site.Listener.Addr())
	u := newUser(t, nil, config)

	for _, test := range []struct{ declaration, want string }{
		{"[who]", "known: true"},
		{fmt.Sprintf("{url: %q, tools: who}", site.URL), "known: false"},
	} {
		u.server.Play(modeltest.Sequence(toolCall("site__who", "{}"), modeltest.Say("Done.")))
		u.writeRepoFile(t, ".pawl/loops/l.md",
			"---\nlevel: L1\nbudget: {run: $1}\nmcp: {site: "+test.declaration+"}\n---\nLook.")
		u.pawl(t, "run", "l")
		if news := u.server.Requests()[1].NewText(); !strings.HasPrefix(news, test.want) || len(news) > 32_000 {
			t.Errorf("%s: got %d bytes: %.40s", test.declaration, len(news), news)
		}
	}
}
