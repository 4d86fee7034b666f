// Package mcp gives an agent tools from a Model Context Protocol server.
//
// A server that a repository declares runs in the agent's sandbox, or is reached with no
// credential. Only one that the user has defined runs outside, or gets a credential.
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

const (
	// timeout bounds a server's start, and each call.
	timeout = 2 * time.Minute
	// maxDescription keeps one tool from filling every request.
	maxDescription, maxSchema = 2000, 32 << 10
)

// Outside is a server of the user's configuration: a shell command with its whole environment, or an address with any token.
type Outside struct {
	Run        string
	Env        []string
	URL, Token string
	// Guard is all that is set for a server of the repository's. Without it, only a public address is reached.
	Guard *proxy.Guard
}

// Client is one agent's connection to one server. It connects again if the server has gone, as one does when its sandbox is reset.
type Client struct {
	server  run.MCPServer
	outside Outside
	start   func(ctx context.Context, script string) (sandbox.Process, error)

	session   *sdk.ClientSession
	gone      chan struct{}
	complaint *lockedClipper
	// stop ends what is left of a server outside the sandbox.
	stop func()
}

// New returns a client, which the caller must close. start runs a command in the agent's sandbox.
func New(server run.MCPServer, outside Outside, start func(ctx context.Context, script string) (sandbox.Process, error)) *Client {
	return &Client{server: server, outside: outside, start: start}
}

// Tools returns those of the server's tools that are allowed, in that order. One that it lacks is an error.
func (c *Client) Tools(ctx context.Context) (tools []tool.Tool, err error) {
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
			return nil, c.explain(err)
		}
		served, names = append(served, t), append(names, t.Name)
	}
	for _, name := range c.server.Tools {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fmt.Errorf("it has no tool %q. It has: %s", name, text.Clip(strings.Join(names, ", "), 2000))
		}
		schema, err := json.Marshal(served[i].InputSchema)
		if err != nil || len(schema) > maxSchema || schema[0] != '{' {
			return nil, fmt.Errorf("its tool %s has no input schema of at most %d KiB", name, maxSchema>>10)
		}
		described := model.Tool{Name: c.server.ToolName(name), Description: text.Clip(cmp.Or(served[i].Description, name), maxDescription), Schema: schema}
		tools = append(tools, tool.Foreign(described, func(ctx context.Context, input json.RawMessage) (string, error) { return c.call(ctx, name, input) }))
	}
	return tools, nil
}

func (c *Client) call(ctx context.Context, name string, input json.RawMessage) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errors.New("the server did not answer in "+text.Duration(timeout)))
	defer cancel()
	if err := c.connect(ctx); err != nil {
		return "", err
	}
	result, err := c.session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: input})
	if err != nil {
		return "", c.explain(cmp.Or(context.Cause(ctx), err))
	} else if result.IsError {
		return "", errors.New(resultText(result))
	}
	return resultText(result), nil
}

// resultText gives a result as text. The meter can bound the cost of nothing else.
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
	if data, err := json.Marshal(result.StructuredContent); parts == nil && result.StructuredContent != nil && err == nil {
		return string(data)
	}
	return strings.Join(parts, "\n")
}

func (c *Client) connect(ctx context.Context) error {
	select {
	case <-c.gone:
		c.Close()
	default:
	}
	if c.session != nil {
		return nil
	}
	c.complaint, c.stop = &lockedClipper{clipper: text.NewClipper(1000)}, func() {}
	transport, err := c.transport(ctx)
	if err != nil {
		return err
	}
	// With no capabilities, a server can ask nothing of the model or of the machine.
	client := sdk.NewClient(&sdk.Implementation{Name: "pawl"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	session, err := client.Connect(ctx, transport, nil)
	if err != nil {
		c.stop()
		return c.explain(fmt.Errorf("it does not start or answer: %w", err))
	}
	gone := make(chan struct{})
	c.session, c.gone = session, gone
	go func() {
		_ = session.Wait() // The next call finds out.
		close(gone)
	}()
	return nil
}

func (c *Client) explain(err error) error {
	if said := strings.TrimSpace(c.complaint.String()); said != "" {
		return fmt.Errorf("%w\n%s", err, said)
	}
	return err
}

// Close ends the connection, and the server if it was started for that.
func (c *Client) Close() {
	if c.session != nil {
		_ = c.session.Close() // It is stopped in any case.
		c.stop()
	}
	c.session, c.gone = nil, nil
}
