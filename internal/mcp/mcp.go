// Package mcp gives an agent the tools of a Model Context Protocol server.
//
// A server that a repository declares either runs in the agent's sandbox or is reached without a credential. Only a
// server that the user has defined runs outside the sandbox or gets a credential.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"pawl/internal/model"
	"pawl/internal/proxy"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/text"
	"pawl/internal/tool"
)

// timeout limits the start of a server, and each call.
const timeout = 2 * time.Minute

// These limits keep one tool from filling every request.
const (
	maxDescriptionBytes = 2000
	maxSchemaBytes      = 32 << 10
)

// UserConfig holds the settings of a server that come from the user and not from the repository.
type UserConfig struct {
	// Run is the shell command of a server that the user has defined.
	Run string
	// Env is the complete environment of that command.
	Env []string
	// URL is the endpoint of a server that the user has defined.
	URL string
	// Token, if set, is sent to that endpoint as a bearer token.
	Token string
	// Guard decides which hosts can be reached for a server that the repository declares. It is the only field that
	// is set for such a server. If it is nil, only public addresses can be reached.
	Guard *proxy.Guard
}

// StartFunc starts a shell command in the agent's sandbox.
type StartFunc func(ctx context.Context, script string) (sandbox.Process, error)

// Client is one agent's connection to one server.
// It reconnects if the server has exited, which happens whenever the sandbox is reset.
type Client struct {
	server run.MCPServer
	config UserConfig
	start  StartFunc

	session *sdk.ClientSession
	// sessionEnded is closed when the session ends.
	sessionEnded chan struct{}
	// stderr keeps the server's error output.
	stderr *lockedBuffer
	// stop ends the server's processes, if the client started any.
	stop func()
}

// New returns a client, which the caller must close.
func New(server run.MCPServer, config UserConfig, start StartFunc) *Client {
	return &Client{server: server, config: config, start: start}
}

// Tools returns the tools that the agent is allowed to use, in the order in which they are declared.
// It is an error if the server does not have one of them.
func (c *Client) Tools(ctx context.Context) ([]tool.Tool, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := c.connect(ctx); err != nil {
		return nil, err
	}
	var (
		served []*sdk.Tool
		names  []string
	)
	for t, err := range c.session.Tools(ctx, nil) {
		if err != nil {
			return nil, c.withStderr(err)
		}
		served = append(served, t)
		names = append(names, t.Name)
	}
	var tools []tool.Tool
	for _, name := range c.server.Tools {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fmt.Errorf("it has no tool %q. It has: %s", name, text.TruncateMiddle(strings.Join(names, ", "), 2000))
		}
		t, err := c.wrap(served[i])
		if err != nil {
			return nil, err
		}
		tools = append(tools, t)
	}
	return tools, nil
}

// wrap converts one of the server's tools to a tool for the agent.
func (c *Client) wrap(served *sdk.Tool) (tool.Tool, error) {
	schema, err := json.Marshal(served.InputSchema)
	if err != nil || len(schema) > maxSchemaBytes || schema[0] != '{' {
		return tool.Tool{}, fmt.Errorf("its tool %s has no input schema of at most %d KiB", served.Name, maxSchemaBytes>>10)
	}
	described := model.Tool{
		Name:        c.server.ToolName(served.Name),
		Description: text.TruncateMiddle(cmp.Or(served.Description, served.Name), maxDescriptionBytes),
		Schema:      schema,
	}
	return tool.Custom(described, func(ctx context.Context, input json.RawMessage) (string, error) {
		return c.call(ctx, served.Name, input)
	}), nil
}

func (c *Client) call(ctx context.Context, name string, input json.RawMessage) (string, error) {
	timedOut := errors.New("the server did not answer in " + text.Duration(timeout))
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timedOut)
	defer cancel()
	if err := c.connect(ctx); err != nil {
		return "", err
	}
	result, err := c.session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: input})
	if err != nil {
		return "", c.withStderr(cmp.Or(context.Cause(ctx), err))
	}
	if result.IsError {
		return "", errors.New(resultText(result))
	}
	return resultText(result), nil
}

// resultText converts a result to text, because the meter cannot bound the cost of any other content.
func resultText(result *sdk.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		switch content := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, content.Text)
		case *sdk.ResourceLink:
			parts = append(parts, content.Name+": "+content.URI)
		case *sdk.EmbeddedResource:
			if content.Resource != nil {
				parts = append(parts, cmp.Or(content.Resource.Text, "[a binary resource, left out]"))
			}
		default:
			parts = append(parts, "[an image or a sound, left out]")
		}
	}
	if parts == nil && result.StructuredContent != nil {
		if data, err := json.Marshal(result.StructuredContent); err == nil {
			return string(data)
		}
	}
	return strings.Join(parts, "\n")
}

// connect opens a session, unless a session is already open.
func (c *Client) connect(ctx context.Context) error {
	select {
	case <-c.sessionEnded:
		c.Close()
	default:
	}
	if c.session != nil {
		return nil
	}
	c.stderr = &lockedBuffer{buffer: text.NewHeadTailBuffer(1000)}
	c.stop = func() {}
	transport, err := c.transport(ctx)
	if err != nil {
		return err
	}
	// The client has no capabilities, so a server cannot request anything from the model or the machine.
	client := sdk.NewClient(&sdk.Implementation{Name: "pawl"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	session, err := client.Connect(ctx, transport, nil)
	if err != nil {
		c.stop()
		return c.withStderr(fmt.Errorf("it does not start or answer: %w", err))
	}
	ended := make(chan struct{})
	c.session, c.sessionEnded = session, ended
	go func() {
		_ = session.Wait() // The next call reconnects, and reports any error that persists.
		close(ended)
	}()
	return nil
}

// withStderr appends the server's error output to err.
func (c *Client) withStderr(err error) error {
	if output := strings.TrimSpace(c.stderr.String()); output != "" {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return err
}

// Close ends the session, and stops the server if the client started it.
func (c *Client) Close() {
	if c.session != nil {
		_ = c.session.Close() // The server is stopped even if this fails.
		c.stop()
	}
	c.session, c.sessionEnded = nil, nil
}
