package proof

import (
	"path"
	"slices"
	"strings"

	"pawl/internal/toolchain"
)

// Any file that these rules do not know counts as source, because data and templates decide behaviour too.

var (
	documentExtensions = []string{
		".md", ".markdown", ".mdx", ".rst", ".txt", ".adoc", ".org", ".pdf",
		".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".ico",
	}
	// documentNames are the first words of the names of documents that have no extension.
	documentNames = []string{
		"readme", "license", "licence", "copying", "notice", "authors", "contributors", "maintainers", "codeowners",
		"changelog", "changes", "history", "news", "todo", "version",
	}
)

// isDocument reports whether a file is a document by its name. It may still be a program, if it is executable.
func isDocument(file string) bool {
	name := strings.ToLower(path.Base(file))
	if extension := path.Ext(name); extension != "" {
		return slices.Contains(documentExtensions, extension) && !isBuildFile(file)
	}
	first, _, _ := strings.Cut(strings.ReplaceAll(name, "_", "-"), "-")
	return slices.Contains(documentNames, first)
}

// isBuildFile reports whether a file says how to build the project and its tests. New tests may need its new version.
func isBuildFile(file string) bool {
	_, isMixed := toolchain.MixedFileFor(file)
	return toolchain.IsManifest(file) || isMixed && toolchain.ForSource(file) == nil
}
