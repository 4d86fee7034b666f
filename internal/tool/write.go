package tool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"pawl/internal/disk"
)

type writeInput struct{ Path, Content string }

var writeTool = define(definition{
	name:        "write",
	description: "Create a file, or replace all of it.",
	properties:  `"path":{"type":"string"},"content":{"type":"string"}`,
	required:    []string{"path", "content"},
}, runWrite).withAliases([]string{"write_file", "create_file"}, arguments{
	"path":    pathAliases,
	"content": {"contents", "file_text", "text"},
})

func runWrite(_ context.Context, call invocation, in writeInput) (string, error) {
	return call.set.withRoot(in.Path, func(root *os.Root, name string) (string, error) {
		if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return "", err
		}
		content := inFormOf(root, name, in.Content)
		if err := writeFile(root, name, content); err != nil {
			return "", err
		}
		result := fmt.Sprintf("wrote %d bytes to %s", len(content), name)
		if content != in.Content {
			result += ", which keeps its encoding and its line endings. To change those, use shell"
		}
		return result, nil
	})
}

// inFormOf returns content in the encoding and with the line endings of a file, if that file exists and is text.
func inFormOf(root *os.Root, name, content string) string {
	data, _ := disk.ReadFile(root.OpenFile, name, maxFileBytes) // A file that cannot be read has no form to keep.
	old, enc, _ := decodeFile(data)
	return enc.encode(withEndingsOf(old, content))
}

// writeFile writes in place, so that the file keeps its mode and a link stays a link.
func writeFile(root *os.Root, name, content string) error {
	file, err := disk.OpenRegular(root.OpenFile, name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}
