package forge

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"
)

// downloadTimeout leaves time for a large log.
const downloadTimeout = 5 * time.Minute

// Get starts a download for an adapter. It follows redirects to other hosts, where forges keep their files,
// but only the forge itself receives the credentials.
func (e Endpoint) Get(ctx context.Context, url string, credentials http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	if credentials != nil {
		request.Header = credentials
	}
	request.Header.Set("Cache-Control", "no-store")
	client := *e.Client
	client.CheckRedirect, client.Timeout = redirectWithoutCredentials, downloadTimeout
	response, err := client.Do(request)
	// No forge serves an upload or a log as a web page, so this is the form for signing in.
	if err == nil && strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		_ = response.Body.Close() // The page is of no use.
		return nil, &StatusError{Status: http.StatusForbidden, Message: "the forge asks for a login"}
	}
	return response, err
}

func redirectWithoutCredentials(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	if len(via) > maxRedirects || first.Scheme == "https" && next.URL.Scheme != "https" {
		return errors.New("the download is redirected too often, or to an unencrypted address")
	}
	if next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
		next.Header = http.Header{}
	}
	return nil
}
