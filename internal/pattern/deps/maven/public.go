package maven

import (
	"net/url"
	"slices"
)

// The repositories that Maven and Gradle know by name.
const (
	CentralURL      = "https://repo.maven.apache.org/maven2"
	GoogleURL       = "https://dl.google.com/dl/android/maven2"
	PluginPortalURL = "https://plugins.gradle.org/m2"
)

// publicHosts serve only packages that anyone can download.
var publicHosts = []string{
	"repo.maven.apache.org", "repo1.maven.org", "dl.google.com", "maven.google.com", "plugins.gradle.org",
}

// IsPublic reports whether a URL is that of a well-known public repository.
func IsPublic(repositoryURL string) bool {
	parsed, err := url.Parse(repositoryURL)
	return err == nil && slices.Contains(publicHosts, parsed.Host)
}
