package gitea

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"code.gitea.io/sdk/gitea"

	"pawl/internal/forge"
)

// Attachments implements [forge.Forge]. It ignores links, which may name an upload of any repository.
func (f *Forge) Attachments(ctx context.Context, post forge.Post) (files []forge.Attachment, err error) {
	owner := fmt.Sprint(post.Thread.Number)
	if post.CommentID != "" {
		id, isComment := strings.CutPrefix(post.CommentID, commentPrefix)
		if !isComment {
			return nil, nil // The API does not list the attachments of a review.
		}
		owner = "comments/" + id
	}
	assets, err := get[[]gitea.Attachment](ctx, f, fmt.Sprintf("/api/v1/repos/%s/issues/%s/assets", f.Project, owner))
	if forge.IsNotFound(err) {
		return nil, nil // The server has attachments turned off.
	}
	for _, asset := range assets {
		path := "/attachments/" + url.PathEscape(asset.UUID)
		files = append(files, forge.Attachment{Name: asset.Name, Path: path, Size: asset.Size, Created: asset.Created})
	}
	return files, err
}

// Download implements [forge.Forge].
func (f *Forge) Download(ctx context.Context, file forge.Attachment) ([]byte, error) {
	return f.Fetch(ctx, file, http.Header{"Authorization": {"token " + f.Token}})
}
