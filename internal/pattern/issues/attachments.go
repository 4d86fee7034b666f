package issues

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"pawl/internal/forge"
	"pawl/internal/text"
)

// maxAttachments is the most files that are downloaded for one piece of work.
const maxAttachments = 5

// binaryExtensions are those of common attachments that are not worth downloading.
var binaryExtensions = strings.Fields(".docx .gif .gz .jpeg .jpg .mov .mp4 .pdf .png .pptx .tgz .webm .webp .xlsx .zip")

// These errors complete the sentence "it is left out, because".
var (
	errNotText      = errors.New("it is not text")
	errAddedLater   = errors.New("it was attached after a maintainer had labelled the issue")
	errTooManyFiles = fmt.Errorf("only %d attachments are read", maxAttachments)
)

// addAttachments adds the text files that are attached to the posts so far.
func (b *background) addAttachments(ctx context.Context) error {
	seen, downloads := map[string]bool{}, 0
	for _, p := range b.posts {
		files, err := b.publisher.Forge.Attachments(ctx, p.Post)
		if err != nil {
			return err
		}
		for _, file := range files {
			if seen[file.Path] {
				continue
			}
			seen[file.Path] = true
			name := fmt.Sprintf("%q", text.FirstLine(text.StripInvisible(file.Name), 100))
			var content string
			switch {
			case p.approval != nil && !file.Created.Before(p.approval.At):
				name, err = "a file", errAddedLater // Even its name is the word of a stranger.
			case slices.Contains(binaryExtensions, strings.ToLower(path.Ext(file.Name))):
				err = errNotText
			case downloads == maxAttachments:
				err = errTooManyFiles
			default:
				downloads++
				content, err = b.readText(ctx, file)
			}
			if err != nil {
				b.leftOut = append(b.leftOut, fmt.Sprintf("%s is attached but left out, because %v", name, err))
				continue
			}
			b.parts = append(b.parts, "The attached file "+name+":\n| "+strings.ReplaceAll(content, "\n", "\n| "))
		}
	}
	return context.Cause(ctx)
}

// readText downloads a text file. The work can go on without the file, so every error is only a reason to leave it out.
func (b *background) readText(ctx context.Context, file forge.Attachment) (string, error) {
	data, err := b.publisher.Forge.Download(ctx, file)
	if response, ok := errors.AsType[*forge.StatusError](err); ok {
		return "", fmt.Errorf("the forge did not send it (status %d)", response.Status)
	} else if errors.Is(err, forge.ErrTooLarge) {
		return "", err
	} else if err != nil {
		return "", fmt.Errorf("its download failed: %w", forge.ShortenError(err))
	}
	if !strings.HasPrefix(http.DetectContentType(data), "text/") {
		return "", errNotText
	}
	content, err := text.Decode(data)
	// Cleaning is slow for a large log, most of which the agent does not get.
	return strings.TrimSpace(text.StripInvisible(text.TruncateMiddle(content, 2*b.config.Limit))), err
}
