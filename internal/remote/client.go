// Package remote is the client of the API of `pawl serve`, for the commands that take --server.
package remote

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	"pawl/internal/job"
	"pawl/internal/text"
)

const (
	// answerTimeout is how long a server may take to start its answer. Accepting a goal includes fetching its branch.
	answerTimeout = 5 * time.Minute
	// maxErrorSize limits how much of an error response is read.
	maxErrorSize = 64 << 10
)

// UnavailableError means that the server could not be reached, or has failed. The same request may work later.
type UnavailableError struct{ Err error }

func (e UnavailableError) Error() string { return e.Err.Error() }

func (e UnavailableError) Unwrap() error { return e.Err }

// Client talks to one server.
type Client struct {
	// URL is the server's address, without a slash at its end.
	URL   string
	token string
	http  *http.Client
}

// New returns the client of the server at an address. caFile, if set, has more certificates to trust.
// New refuses any address with which the token would cross a network in the clear.
func New(address, token, caFile string) (*Client, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("--server must be a URL like https://pawl.example.com:7295")
	case u.User != nil || u.RawQuery != "":
		return nil, errors.New("--server must have neither a login nor a query: put the token in PAWL_TOKEN")
	case u.Scheme == "http" && !isLoopback(u.Hostname()):
		return nil, fmt.Errorf("plain HTTP would show the token to the network: use https://%s, "+
			"and give the server --tls-cert and --tls-key, or reach it through an SSH tunnel", u.Host)
	case token == "":
		return nil, errors.New("--server needs the server's token in PAWL_TOKEN")
	}

	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = answerTimeout
	if u.Scheme == "http" {
		transport.Proxy = nil
		transport.DialContext = (&net.Dialer{Control: refuseOtherMachines}).DialContext
	} else if caFile != "" {
		if transport.TLSClientConfig, err = trusting(caFile); err != nil {
			return nil, err
		}
	}
	// A redirect could lead to plain HTTP.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := &http.Client{Transport: transport, CheckRedirect: stay}
	u.Fragment = ""
	return &Client{URL: strings.TrimRight(u.String(), "/"), token: token, http: client}, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// refuseOtherMachines is for the case that the name localhost resolves to another machine.
func refuseOtherMachines(_, address string, _ syscall.RawConn) error {
	if host, _, _ := net.SplitHostPort(address); !isLoopback(host) {
		return fmt.Errorf("%s is not on this machine, so it needs HTTPS", address)
	}
	return nil
}

func trusting(caFile string) (*tls.Config, error) {
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s has no certificate in PEM format", caFile)
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots}, nil
}

// open sends a request, and returns the body of a successful answer. The caller must close it.
func (c *Client) open(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.URL+"/api"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+c.token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.http.Do(req)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("%w. If the certificate is your own, name its file in SSL_CERT_FILE", err)
	} else if err != nil {
		return nil, UnavailableError{err}
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		return nil, c.errorOf(resp)
	}
	return resp.Body, nil
}

func (c *Client) errorOf(resp *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorSize)) // The status says enough without the body.
	var answer struct{ Error string }
	if json.Unmarshal(body, &answer) != nil || answer.Error == "" {
		answer.Error = strings.TrimSpace(resp.Status + " " + text.FirstLine(string(body), 200))
	}
	if resp.StatusCode == http.StatusUnauthorized {
		answer.Error = "PAWL_TOKEN is not this server's token"
	}
	err := fmt.Errorf("%s: %s", c.URL, answer.Error)
	if resp.StatusCode >= http.StatusInternalServerError {
		return UnavailableError{err}
	}
	return err
}

func call[T any](ctx context.Context, c *Client, method, path string, body []byte) (answer T, err error) {
	r, err := c.open(ctx, method, path, body)
	if err != nil {
		return answer, err
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	if err != nil {
		return answer, UnavailableError{err}
	}
	if err := json.Unmarshal(data, &answer); err != nil {
		return answer, fmt.Errorf("%s does not answer like this version of `pawl serve`: %w", c.URL, err)
	}
	return answer, nil
}

func get[T any](ctx context.Context, c *Client, path string) (T, error) {
	return call[T](ctx, c, http.MethodGet, path, nil)
}

func post[Request any](ctx context.Context, c *Client, path string, request Request) (job.Accepted, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return job.Accepted{}, err
	}
	return call[job.Accepted](ctx, c, http.MethodPost, path, body)
}
