package github

import (
	"context"
	"net/url"
	"regexp"

	"pawl/internal/forge"
)

// Attachments implements [forge.Forge]. GitHub has no API for attachments, so they are found by their links.
func (f *Forge) Attachments(_ context.Context, post forge.Post) (files []forge.Attachment, err error) {
	link := regexp.MustCompile(`(?i)` + regexp.QuoteMeta(f.endpoint.URL) +
		`(/(?:user-attachments|` + regexp.QuoteMeta(f.endpoint.Project) + `)/files/\d+/([\w.%+-]*\w))`)
	for _, match := range link.FindAllStringSubmatch(post.Text, -1) {
		if name, err := url.PathUnescape(match[2]); err == nil {
			files = append(files, forge.Attachment{Name: name, Path: match[1]})
		}
	}
	return files, nil
}

// Download implements [forge.Forge]. It sends no token, because a link may name an upload of any repository.
func (f *Forge) Download(ctx context.Context, file forge.Attachment) ([]byte, error) {
	return f.endpoint.Fetch(ctx, file, nil)
}
