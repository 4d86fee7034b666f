package git

import (
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
)

// scpURL matches git's short form for SSH, such as git@example.com:owner/repo.git, and captures the host and the path.
var scpURL = regexp.MustCompile(`^(?:[^/@]+@)?([^/:]+):(.*)$`)

// KeyForURL returns the key that identifies the repository at a URL. See [Repo.Key].
func KeyForURL(remoteURL string) string { return originKey(remoteURL, "/") }

// parseOrigin returns a remote's URL without credentials. It returns the zero URL for a local path or an invalid URL.
func parseOrigin(remoteURL string) url.URL {
	if strings.Contains(remoteURL, "://") {
		u, err := url.Parse(remoteURL)
		if err != nil {
			return url.URL{}
		}
		return url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	}
	if match := scpURL.FindStringSubmatch(remoteURL); match != nil {
		return url.URL{Scheme: "ssh", Host: match[1], Path: match[2]}
	}
	return url.URL{}
}

// originKey returns a key that is the same for all spellings of a remote's URL, and has no credentials.
// A relative path is resolved against root.
func originKey(remoteURL, root string) string {
	key := filepath.Clean(hostAndPath(remoteURL, root))
	return strings.TrimSuffix(strings.TrimSuffix(key, "/.git"), ".git")
}

// hostAndPath returns a remote's URL without its scheme and credentials.
func hostAndPath(remoteURL, root string) string {
	if _, rest, hasScheme := strings.Cut(remoteURL, "://"); hasScheme {
		u, err := url.Parse(remoteURL)
		if err != nil {
			// Git accepts some passwords that Go does not, so the credentials must still be removed.
			return rest[strings.LastIndex(rest, "@")+1:]
		}
		return strings.ToLower(u.Host) + u.Path
	}
	if match := scpURL.FindStringSubmatch(remoteURL); match != nil {
		return strings.ToLower(match[1]) + "/" + match[2]
	}
	if filepath.IsAbs(remoteURL) {
		return remoteURL
	}
	return filepath.Join(root, remoteURL)
}
