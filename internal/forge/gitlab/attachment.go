package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"

	"pawl/internal/forge"
)

// uploadLink matches the end of a link to an upload, which has its secret and its name.
var uploadLink = regexp.MustCompile(`/uploads/([0-9a-f]{32})/([^\s/?#()<>"']*[\pL\pN])`)

// Attachments implements [forge.Forge]. Wherever a link points, the file is looked up among this project's uploads.
func (f *Forge) Attachments(_ context.Context, post forge.Post) (files []forge.Attachment, err error) {
	for _, match := range uploadLink.FindAllStringSubmatch(post.Text, -1) {
		if name, err := url.PathUnescape(match[2]); err == nil {
			path := fmt.Sprintf("/api/v4/projects/%s/uploads/%s/%s", url.PathEscape(f.project), match[1], url.PathEscape(name))
			files = append(files, forge.Attachment{Name: name, Path: path})
		}
	}
	return files, nil
}

// Download implements [forge.Forge].
func (f *Forge) Download(ctx context.Context, file forge.Attachment) ([]byte, error) {
	return f.endpoint.Fetch(ctx, file, http.Header{"Private-Token": {f.endpoint.Token}})
}
