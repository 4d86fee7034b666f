package mcp

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"os/exec"
	"sync"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"pawl/internal/model"
	"pawl/internal/proxy"
	"pawl/internal/text"
)

// stderrGrace is how long a stopping server gets to finish its error output.
const stderrGrace = 100 * time.Millisecond

// transport returns the transport to the server. It sets c.stop if the server is a process.
func (c *Client) transport(ctx context.Context) (sdk.Transport, error) {
	switch {
	case c.server.Run != "":
		return c.sandboxTransport(ctx)
	case c.server.URL != "":
		guard := cmp.Or(c.config.Guard, new(proxy.Guard))
		return httpTransport(c.server.URL, guard.Transport(&http.Transport{IdleConnTimeout: time.Minute})), nil
	case c.config.URL != "":
		return httpTransport(c.config.URL, bearer(c.config.Token)), nil
	default:
		return c.commandTransport(ctx), nil
	}
}

// sandboxTransport starts the repository's server in the agent's sandbox.
func (c *Client) sandboxTransport(ctx context.Context) (sdk.Transport, error) {
	process, err := c.start(ctx, c.server.Run)
	if err != nil {
		return nil, err
	}
	stderr, copied := c.stderr, make(chan struct{})
	go func() {
		_, _ = io.Copy(stderr, process.Stderr) // The copy ends when the server does.
		close(copied)
	}()
	c.stop = func() {
		select {
		case <-copied:
		case <-time.After(stderrGrace):
		}
		_ = process.Close()
	}
	return &sdk.IOTransport{Reader: process.Stdout, Writer: process.Stdin}, nil
}

// commandTransport returns a transport that starts the user's server outside the sandbox.
func (c *Client) commandTransport(ctx context.Context) sdk.Transport {
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "/bin/sh", "-c", c.config.Run)
	cmd.Dir = "/" // In the repository, the repository's files could decide what the command runs.
	cmd.Env = c.config.Env
	cmd.Stderr = c.stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = time.Second
	c.stop = func() {
		if cmd.Process != nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		}
	}
	return &sdk.CommandTransport{Command: cmd, TerminateDuration: time.Second}
}

// httpTransport returns a transport that follows no redirects, so that a token goes only to url.
func httpTransport(url string, next http.RoundTripper) sdk.Transport {
	client := model.Endpoint{Transport: next}.HTTPClient()
	return &sdk.StreamableClientTransport{Endpoint: url, HTTPClient: client, DisableStandaloneSSE: true}
}

// bearer is an HTTP transport that adds a bearer token, unless the token is empty.
type bearer string

func (token bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	if token != "" {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+string(token))
	}
	return http.DefaultTransport.RoundTrip(req)
}

// lockedBuffer can be read while a server writes to it.
type lockedBuffer struct {
	mu     sync.Mutex
	buffer *text.HeadTailBuffer
}

func (l *lockedBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buffer.Write(p)
}

func (l *lockedBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buffer.String()
}
