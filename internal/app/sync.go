package app

import (
	"cmp"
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

// syncedMemo starts the names of the memos that hold the addresses of a fleet's repositories.
const syncedMemo = "address of "

// AddAddress adds a repository's to a list, unless that has the repository. A queue will hold it.
func AddAddress(list []string, s string) ([]string, error) {
	if u, err := url.Parse(s); err == nil && u.User != nil || err != nil && strings.Contains(s, "://") {
		if err != nil || strings.HasPrefix(u.Scheme, "http") || strings.Contains(u.User.String(), ":") {
			return nil, fmt.Errorf("the address of %s has a login in it, or is no URL: name a token under `forges` instead", git.KeyOf(s))
		}
	}
	if strings.HasPrefix(s, "-") || strings.Contains(s, "::") || !strings.Contains(s, ":") && !filepath.IsAbs(s) {
		return nil, fmt.Errorf("%q is not the address of a repository: write one like https://HOST/OWNER/NAME.git", text.Line(s, 100))
	}
	key := git.KeyOf(s)
	if slices.ContainsFunc(list, func(other string) bool { return strings.Contains(other, path.Base(key)) && git.KeyOf(other) == key }) {
		return list, nil
	}
	return append(list, s), nil
}

// Addresses returns those of the fleet's repositories.
func (s *Service) Addresses(ctx context.Context) ([]string, error) {
	all, err := s.ledger.Memos(ctx, ledger.Owner{}, syncedMemo)
	return slices.DeleteFunc(all, func(address string) bool { return address == "" }), err
}

// SetAddresses replaces them.
func (s *Service) SetAddresses(ctx context.Context, addresses []string) error {
	old, err := s.Addresses(ctx)
	values := map[string]string{}
	for _, address := range old {
		values[git.KeyOf(address)] = ""
	}
	for _, address := range addresses {
		values[git.KeyOf(address)] = address
	}
	for key, address := range values {
		err = cmp.Or(err, s.ledger.SetMemo(ctx, ledger.Owner{}, syncedMemo+key, address))
	}
	return err
}

// addressOf returns the address of a repository whose loops are the workers' to run, unless this is one of them.
func (a *App) addressOf(ctx context.Context, repo string) (string, error) {
	if a.fleet == nil || a.worker {
		return "", nil
	}
	return a.runner.Ledger.Memo(ctx, ledger.Owner{}, syncedMemo+repo)
}

// Synced is what has become of a loop's schedule, or with no loop, of all of a repository's.
type Synced struct {
	Repo  string    `json:"repo"`
	Loop  string    `json:"loop,omitempty"`
	State SyncState `json:"state"`
	Error string    `json:"error,omitempty"`
}

// SyncState is one such thing.
type SyncState string

// The states. What is broken stays as it was.
const (
	SyncAdded   SyncState = "added"
	SyncChanged SyncState = "changed"
	SyncKept    SyncState = "kept"
	SyncRemoved SyncState = "removed"
	SyncBroken  SyncState = "broken"
)
