package forge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// MaxAttachment is the size of the largest attachment that is downloaded, in bytes.
const MaxAttachment = 10_000_000

// ErrTooLarge is the error for an attachment that is larger than [MaxAttachment].
var ErrTooLarge = fmt.Errorf("it is larger than %d MB", MaxAttachment/1_000_000)

// Post is the description of an issue or a pull request, or one comment on it.
type Post struct {
	Thread Thread
	// CommentID is empty for the description.
	CommentID string
	// Text is the part of the post that its readers see.
	Text string
}

// Attachment is a file that was uploaded to the forge.
type Attachment struct {
	Name string
	// Path is where the file is, below the forge's URL.
	Path string
	// Size and Created are zero if the forge does not report them.
	Size    int64
	Created time.Time
}

// Fetch downloads an attachment for an adapter. It follows redirects to other hosts, where forges keep their files,
// but only the forge itself receives the credentials.
func (e Endpoint) Fetch(ctx context.Context, file Attachment, credentials http.Header) ([]byte, error) {
	if file.Size > MaxAttachment {
		return nil, ErrTooLarge
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.URL+file.Path, nil)
	if err != nil {
		return nil, err
	}
	if credentials != nil {
		request.Header = credentials
	}
	client := *e.Client
	client.CheckRedirect = redirectWithoutCredentials
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.ContentLength > MaxAttachment {
		return nil, ErrTooLarge
	}
	// No forge serves an upload as a web page, so this is the form for signing in.
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		return nil, &StatusError{Status: http.StatusForbidden, Message: "the forge asks for a login"}
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, MaxAttachment+1))
	if len(content) > MaxAttachment {
		return nil, ErrTooLarge
	}
	return content, err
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
