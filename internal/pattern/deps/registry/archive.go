package registry

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"pawl/internal/pattern/deps/fetch"
)

var errNoArchive = errors.New("the registry has no archive of that version")

// Archive is the file in which a registry has the source of one release.
type Archive struct {
	client *Client
	// requests are tried in order.
	requests []fetch.Request
}

// Archive returns the archive of the installed version of a listing's package, or of a later version.
func (l *Listing) Archive(ctx context.Context, version string) (Archive, error) {
	if l.archive == nil {
		return Archive{}, errNoArchive
	}
	if version == l.Installed.Version {
		return l.archive(ctx, l.Installed)
	}
	for _, r := range l.Later {
		if r.Version == version {
			return l.archive(ctx, r)
		}
	}
	if l.OmitsVersions {
		return l.archive(ctx, Release{Version: version})
	}
	return Archive{}, errNoArchive
}

// Location tells the archive from those of other releases and other registries. It contains no credentials.
func (a Archive) Location() (location string) {
	for _, r := range a.requests {
		if parsed, err := url.Parse(r.URL); err == nil {
			location += parsed.Host + parsed.Path + " "
		}
	}
	return location
}

// Download returns the content of the archive, or a [fetch.TooLargeError] if that is more than limit bytes.
// Unless withCredentials is true, it sends none of the user's credentials.
func (a Archive) Download(ctx context.Context, limit int64, withCredentials bool) (body []byte, err error) {
	err = errNoArchive
	for _, r := range a.requests {
		if r.Limit = limit; !withCredentials {
			r = withoutCredentials(r)
		}
		if body, err = a.client.http.Do(ctx, r); !fetch.IsNotFound(err) {
			break
		}
	}
	status := fetch.Status(err)
	if !withCredentials && (status == http.StatusUnauthorized || status == http.StatusForbidden) {
		return nil, errors.New("its registry asks for credentials, which this repository's setup does not get")
	}
	return body, err
}

func withoutCredentials(r fetch.Request) fetch.Request {
	r.Authorization = ""
	if parsed, err := url.Parse(r.URL); err == nil {
		parsed.User = nil
		r.URL = parsed.String()
	}
	return r
}

// linkedArchive returns the archive that a registry's document links to.
func (c *Client) linkedArchive(document fetch.Request, link string) (Archive, error) {
	r, err := linkedRequest(document, link)
	return Archive{c, []fetch.Request{r}}, err
}

// linkedRequest returns the request for a link in a registry's document. The repository may have chosen the registry,
// so the link cannot lead to a local file, and gets credentials only on the document's own host.
func linkedRequest(document fetch.Request, link string) (r fetch.Request, err error) {
	base, err := url.Parse(document.URL)
	if err != nil || link == "" {
		return r, errNoArchive
	}
	target, err := base.Parse(link)
	if err != nil || target.Scheme != "https" && target.Scheme != "http" {
		return r, errors.New("its archive is not on a web server")
	}
	if target.Scheme == base.Scheme && target.Host == base.Host {
		r.Authorization, target.User = document.Authorization, base.User
	}
	r.URL = target.String()
	return r, nil
}
