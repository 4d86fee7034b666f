package fleet

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/git"
	"pawl/internal/ledger"
	"pawl/internal/text"
)

// urlMemo is the prefix of the memos that hold the URLs of a fleet's repositories.
// The memo of a repository that has left the fleet is empty.
const urlMemo = "address of "

// appendURL adds a repository's URL to a list, unless the list already has that repository.
// It refuses a URL that contains a login, because Temporal will store the URL.
func appendURL(list []string, remote string) ([]string, error) {
	key := git.KeyForURL(remote)
	if mayContainLogin(remote) {
		return nil, fmt.Errorf("the URL of %s has a login in it, or is not valid: name a token under `forges` instead",
			key)
	}
	isRelativePath := !strings.Contains(remote, ":") && !filepath.IsAbs(remote)
	if strings.HasPrefix(remote, "-") || strings.Contains(remote, "::") || isRelativePath {
		return nil, fmt.Errorf("%q is not the URL of a repository: write one like https://HOST/OWNER/NAME.git",
			text.FirstLine(remote, 100))
	}
	// The test for a substring is only there because it is much faster than computing a key.
	isSame := func(other string) bool { return strings.Contains(other, path.Base(key)) && git.KeyForURL(other) == key }
	if slices.ContainsFunc(list, isSame) {
		return list, nil
	}
	return append(list, remote), nil
}

// mayContainLogin allows a user name without a password, as in ssh://git@host, except over HTTP, where that may be a
// token.
func mayContainLogin(remote string) bool {
	u, err := url.Parse(remote)
	if err != nil {
		return strings.Contains(remote, "://")
	}
	return u.User != nil && (strings.HasPrefix(u.Scheme, "http") || strings.Contains(u.User.String(), ":"))
}

// repoURLs returns the URLs of the fleet's repositories.
func repoURLs(ctx context.Context, l *ledger.Ledger) ([]string, error) {
	all, err := l.Memos(ctx, ledger.RepoLoop{}, urlMemo)
	return slices.DeleteFunc(all, func(remote string) bool { return remote == "" }), err
}

// urlOf returns the URL of the repository identified by key, or "" if the repository is not in the fleet.
func urlOf(ctx context.Context, l *ledger.Ledger, key string) (string, error) {
	return l.Memo(ctx, ledger.RepoLoop{}, urlMemo+key)
}

// setURLs replaces the list of the fleet's repositories.
func setURLs(ctx context.Context, l *ledger.Ledger, urls []string) error {
	previous, err := repoURLs(ctx, l)
	if err != nil {
		return err
	}
	byKey := map[string]string{}
	for _, remote := range previous {
		byKey[git.KeyForURL(remote)] = ""
	}
	for _, remote := range urls {
		byKey[git.KeyForURL(remote)] = remote
	}
	for key, remote := range byKey {
		if err := l.SetMemo(ctx, ledger.RepoLoop{}, urlMemo+key, remote); err != nil {
			return err
		}
	}
	return nil
}
