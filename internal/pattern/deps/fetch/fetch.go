// Package fetch makes concurrent HTTP requests to package registries and OSV, with limits on time and size.
package fetch

import (
	"cmp"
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
	// Parallel is the maximum number of concurrent requests.
	Parallel = 32
	// maxBody is several times the size of the largest document in a public registry.
	maxBody = 256 << 20
)

// Client makes the requests of one scan.
type Client struct {
	http      *retryablehttp.Client
	semaphore chan struct{}
	// unreachable maps each host that could not be reached to its error, so that a thousand lookups do not each wait
	// for the same timeout.
	unreachable sync.Map
}

// New returns a client that connects only where guard allows. In addition to the system's certificates, it trusts
// those in certificateFiles.
func New(certificateFiles []string, guard *proxy.Guard) *Client {
	transport := &http.Transport{
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: 50 * time.Second, // OSV allows itself 35 seconds for a batch.
		MaxIdleConnsPerHost:   Parallel,
		ForceAttemptHTTP2:     true,
	}
	if pool, err := x509.SystemCertPool(); err == nil && len(certificateFiles) > 0 {
		for _, file := range certificateFiles {
			pem, _ := os.ReadFile(file) // If an unreadable certificate is needed, the request reports the error.
			pool.AppendCertsFromPEM(pem)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: pool}
	}
	return &Client{
		semaphore: make(chan struct{}, Parallel),
		http: &retryablehttp.Client{
			HTTPClient:   &http.Client{Transport: guard.Transport(transport), Timeout: 3 * time.Minute},
			RetryMax:     2,
			RetryWaitMin: 100 * time.Millisecond,
			RetryWaitMax: 5 * time.Second,
			CheckRetry:   shouldRetry,
			ErrorHandler: retryablehttp.PassthroughErrorHandler,
			Backoff:      cappedBackoff,
		},
	}
}

// cappedBackoff limits the wait before a retry, even if the server asks for a longer one.
func cappedBackoff(minWait, maxWait time.Duration, attempt int, response *http.Response) time.Duration {
	return min(maxWait, retryablehttp.DefaultBackoff(minWait, maxWait, attempt, response))
}

func shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	if _, refused := errors.AsType[proxy.RefusedError](err); refused {
		return false, nil
	}
	return retryablehttp.DefaultRetryPolicy(ctx, response, err)
}

// Close closes the idle connections.
func (c *Client) Close() { c.http.HTTPClient.CloseIdleConnections() }

// Request is a GET request, or a POST of JSON if it has a body. Its URL may be a file URL.
type Request struct {
	URL, Authorization, Accept string
	Body                       []byte
	// Limit, if it is not zero, lowers the maximum size of the response's body to that many bytes.
	Limit int64
}

// TooLargeError is a response whose body is larger than its limit.
type TooLargeError struct{ Limit int64 }

func (e TooLargeError) Error() string { return fmt.Sprintf("it is larger than %d MB", e.Limit>>20) }

// BasicAuth returns the Authorization header for a user and a password, or "" if both are empty.
func BasicAuth(user, password string) string {
	if user+password == "" {
		return ""
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// StatusError is an unsuccessful response. It names the host but not the path, so that a report can group the errors
// from one host.
type StatusError struct {
	Host   string
	Status int
}

func (e StatusError) Error() string {
	message := fmt.Sprintf("%s answered %d %s", e.Host, e.Status, http.StatusText(e.Status))
	if e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden {
		message += ": check your credentials for it, and if only the repository names it, " +
			"add it to `registries` in your own configuration"
	}
	return message
}

// Status returns the HTTP status of a [StatusError], or 0 for any other error.
func Status(err error) int {
	statusErr, _ := errors.AsType[StatusError](err)
	return statusErr.Status
}

// IsNotFound reports whether an error says that the resource does not exist.
func IsNotFound(err error) bool {
	return Status(err) == http.StatusNotFound || Status(err) == http.StatusGone
}

// Do returns the body of a successful response. Its errors contain neither credentials nor the path of the URL.
func (c *Client) Do(ctx context.Context, r Request) ([]byte, error) {
	body, _, err := c.do(ctx, r)
	return body, err
}

// LastModified returns when a resource last changed, or the zero time if the server does not say.
func (c *Client) LastModified(ctx context.Context, r Request) (time.Time, error) {
	_, header, err := c.do(ctx, r)
	modified, _ := http.ParseTime(header.Get("Last-Modified")) // An invalid time is an unknown one.
	return modified, err
}

func (c *Client) do(ctx context.Context, r Request) ([]byte, http.Header, error) {
	target, err := url.Parse(r.URL)
	if err != nil || target.Scheme != "file" && target.Host == "" {
		return nil, nil, errors.New("the registry's URL in your settings is not valid")
	}
	select {
	case c.semaphore <- struct{}{}:
		defer func() { <-c.semaphore }()
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
	limit := cmp.Or(r.Limit, maxBody)
	if target.Scheme == "file" {
		body, err := readFile(target.Path, limit)
		return body, nil, err
	}
	if err, ok := c.unreachable.Load(target.Host); ok {
		return nil, nil, err.(error)
	}
	response, err := c.send(ctx, r)
	if refused, ok := errors.AsType[proxy.RefusedError](err); ok {
		return nil, nil, fmt.Errorf("the sweep does not connect to %w", refused)
	}
	if err != nil {
		err = fmt.Errorf("%s cannot be reached: %w", target.Host, rootCause(err))
		first, _ := c.unreachable.LoadOrStore(target.Host, err)
		return nil, nil, first.(error)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, nil, StatusError{target.Host, response.StatusCode}
	}
	if response.ContentLength > limit {
		return nil, nil, TooLargeError{limit}
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, nil, TooLargeError{limit}
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s did not finish its answer: %w", target.Host, rootCause(err))
	}
	return body, response.Header, nil
}

func (c *Client) send(ctx context.Context, r Request) (*http.Response, error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, r.URL, nil)
	if err != nil {
		return nil, err
	}
	if r.Body != nil {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", "application/json")
		if err := request.SetBody(r.Body); err != nil {
			return nil, err
		}
	}
	request.Header.Set("User-Agent", "pawl")
	if r.Authorization != "" {
		request.Header.Set("Authorization", r.Authorization)
	}
	if r.Accept != "" {
		request.Header.Set("Accept", r.Accept)
	}
	return c.http.Do(request)
}

// rootCause unwraps err completely, to drop the addresses and ports that make each failure read differently.
func rootCause(err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns != nil {
		return errors.New("its name is not known")
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// readFile reads from a registry that is a local directory.
func readFile(path string, limit int64) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "index.html")
	}
	body, err := disk.ReadFile(os.OpenFile, path, limit)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, StatusError{"the registry's directory", http.StatusNotFound}
	}
	return body, err
}
