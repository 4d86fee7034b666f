// Package fetch reads from registries and from OSV: many requests at once, each bounded in time and size.
package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"pawl/internal/disk"
	"pawl/internal/proxy"
)

const (
	// Parallel is how many requests are under way at once.
	Parallel = 32
	// maxBody is several times the largest document of a public registry.
	maxBody = 256 << 20
)

// Client makes the requests of one scan.
type Client struct {
	http  *retryablehttp.Client
	slots chan struct{}
	// down holds the error of each host that could not be reached, so that a thousand look-ups do not each wait for it.
	down sync.Map
}

// New returns a client that also trusts the certificates in some files, and connects only where a guard allows.
func New(certificates []string, guard *proxy.Guard) *Client {
	transport := &http.Transport{
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: 30 * time.Second, MaxIdleConnsPerHost: Parallel, ForceAttemptHTTP2: true,
	}
	if pool, err := x509.SystemCertPool(); err == nil && len(certificates) > 0 {
		for _, file := range certificates {
			pem, _ := os.ReadFile(file) // If it is needed, the request that needs it says so.
			pool.AppendCertsFromPEM(pem)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: pool}
	}
	return &Client{slots: make(chan struct{}, Parallel), http: &retryablehttp.Client{
		HTTPClient: &http.Client{Transport: guard.Transport(transport), Timeout: 3 * time.Minute},
		RetryMax:   2, RetryWaitMin: 100 * time.Millisecond, RetryWaitMax: 5 * time.Second,
		CheckRetry: shouldRetry, ErrorHandler: retryablehttp.PassthroughErrorHandler,
		Backoff: func(least, most time.Duration, attempt int, response *http.Response) time.Duration {
			return min(most, retryablehttp.DefaultBackoff(least, most, attempt, response))
		},
	}}
}

func shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	if _, refused := errors.AsType[proxy.RefusedError](err); refused {
		return false, nil
	}
	return retryablehttp.DefaultRetryPolicy(ctx, response, err)
}

// Close ends the connections.
func (c *Client) Close() { c.http.HTTPClient.CloseIdleConnections() }

// Request is a GET, or a POST of JSON if it has a body. Its URL may be a file's.
type Request struct {
	URL, Authorization, Accept string
	Body                       []byte
}

// Basic returns the Authorization for a user and a password, or none for neither.
func Basic(user, password string) string {
	if user+password == "" {
		return ""
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// StatusError is an answer other than success. It names only the host, so that those of one host read the same.
type StatusError struct {
	Host   string
	Status int
}

func (e StatusError) Error() string {
	const check = ": check your credentials for it, and if only the repository names it, add it to `registries` in your own configuration"
	advice := map[int]string{http.StatusUnauthorized: check, http.StatusForbidden: check}
	return fmt.Sprintf("%s answered %d %s%s", e.Host, e.Status, http.StatusText(e.Status), advice[e.Status])
}

// Status returns the status of an error that is an answer, and else 0.
func Status(err error) int {
	answer, _ := errors.AsType[StatusError](err)
	return answer.Status
}

// Missing reports whether an error says that there is no such thing.
func Missing(err error) bool {
	return Status(err) == http.StatusNotFound || Status(err) == http.StatusGone
}

// Do returns the body of a successful answer. No error holds a credential or a path of the URL.
func (c *Client) Do(ctx context.Context, r Request) ([]byte, error) {
	address, err := url.Parse(r.URL)
	if err != nil || address.Scheme != "file" && address.Host == "" {
		return nil, errors.New("the registry's address in your settings is not a URL")
	}
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if address.Scheme == "file" {
		return readFile(address.Path)
	}
	if err, ok := c.down.Load(address.Host); ok {
		return nil, err.(error)
	}
	response, err := c.send(ctx, r)
	if refused, ok := errors.AsType[proxy.RefusedError](err); ok {
		return nil, fmt.Errorf("the sweep does not connect to %w", refused)
	} else if err != nil {
		first, _ := c.down.LoadOrStore(address.Host, fmt.Errorf("%s cannot be reached: %w", address.Host, rootCause(err)))
		return nil, first.(error)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, StatusError{address.Host, response.StatusCode}
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxBody))
	if err != nil {
		return nil, fmt.Errorf("%s did not finish its answer: %w", address.Host, rootCause(err))
	}
	return body, nil
}

func (c *Client) send(ctx context.Context, r Request) (*http.Response, error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, r.URL, nil)
	if err == nil && r.Body != nil {
		request.Method, err = http.MethodPost, request.SetBody(r.Body)
		request.Header.Set("Content-Type", "application/json")
	}
	if err != nil {
		return nil, err
	}
	for name, value := range map[string]string{"Authorization": r.Authorization, "Accept": r.Accept, "User-Agent": "pawl"} {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	return c.http.Do(request)
}

// rootCause leaves out the addresses and ports that make each failure read differently.
func rootCause(err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns != nil {
		return errors.New("its name is not known")
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func readFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "index.html")
	}
	body, err := disk.ReadFile(os.OpenFile, path, maxBody)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, StatusError{"the registry's folder", http.StatusNotFound}
	}
	return body, err
}
