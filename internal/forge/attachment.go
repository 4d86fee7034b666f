package forge

import (
	"context"
	"fmt"
	"io"
	"net/http"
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

// Fetch downloads an attachment for an adapter.
func (e Endpoint) Fetch(ctx context.Context, file Attachment, credentials http.Header) ([]byte, error) {
	if file.Size > MaxAttachment {
		return nil, ErrTooLarge
	}
	response, err := e.Get(ctx, e.URL+file.Path, credentials)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.ContentLength > MaxAttachment {
		return nil, ErrTooLarge
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, MaxAttachment+1))
	if len(content) > MaxAttachment {
		return nil, ErrTooLarge
	}
	return content, err
}
