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

func (c *Client) transport(ctx context.Context) (sdk.Transport, error) {
	switch url := cmp.Or(c.server.URL, c.outside.URL); {
	case c.server.Run != "":
		process, err := c.start(ctx, c.server.Run)
		if err != nil {
			return nil, err
		}
		complaint, said := c.complaint, make(chan struct{})
		go func() {
			_, _ = io.Copy(complaint, process.Stderr) // It ends with the server.
			close(said)
		}()
		c.stop = func() {
			select {
			case <-said:
			case <-time.After(100 * time.Millisecond):
			}
			_ = process.Close()
		}
		return &sdk.IOTransport{Reader: process.Stdout, Writer: process.Stdin}, nil
	case url != "":
		client := model.Endpoint{Transport: bearer(c.outside.Token)}.HTTPClient()
		if c.server.URL != "" {
			client.Transport = cmp.Or(c.outside.Guard, new(proxy.Guard)).Transport(&http.Transport{IdleConnTimeout: time.Minute})
		}
		return &sdk.StreamableClientTransport{Endpoint: url, HTTPClient: client, DisableStandaloneSSE: true}, nil
	default:
		// Its folder is not the repository, whose files could decide what it runs.
		cmd := exec.CommandContext(context.WithoutCancel(ctx), "/bin/sh", "-c", c.outside.Run)
		cmd.Dir, cmd.Env, cmd.Stderr, cmd.SysProcAttr, cmd.WaitDelay = "/", c.outside.Env, c.complaint, &syscall.SysProcAttr{Setpgid: true}, time.Second
		c.stop = func() {
			if cmd.Process != nil {
				_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			}
		}
		return &sdk.CommandTransport{Command: cmd, TerminateDuration: time.Second}, nil
	}
}

// bearer is a transport that adds a token, unless that is empty.
type bearer string

func (token bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	if token != "" {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+string(token))
	}
	return http.DefaultTransport.RoundTrip(req)
}

// lockedClipper can be read while a server writes to it.
type lockedClipper struct {
	mu      sync.Mutex
	clipper *text.Clipper
}

func (l *lockedClipper) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.clipper.Write(p)
}

func (l *lockedClipper) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.clipper.String()
}
