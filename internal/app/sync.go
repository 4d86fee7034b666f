package app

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

// addressMemo starts the names of the memos that hold the addresses of a fleet's repositories.
const addressMemo = "address of "

// AddAddress adds a repository's address to a list, unless that has the repository already. It refuses one with a login, since Temporal will store it.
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

// addresses lists the fleet's repositories.
func (s *Service) addresses(ctx context.Context) ([]string, error) {
	all, err := s.ledger.Memos(ctx, ledger.Owner{}, addressMemo)
	return slices.DeleteFunc(all, func(address string) bool { return address == "" }), err
}

// SetAddresses replaces the list of the fleet's repositories.
func (s *Service) SetAddresses(ctx context.Context, addresses []string) error {
	old, err := s.addresses(ctx)
	if err != nil {
		return err
	}
	values := map[string]string{}
	for _, address := range old {
		values[git.KeyOf(address)] = ""
	}
	for _, address := range addresses {
		values[git.KeyOf(address)] = address
	}
	for key, address := range values {
		if err := s.ledger.SetMemo(ctx, ledger.Owner{}, addressMemo+key, address); err != nil {
			return err
		}
	}
	return nil
}

// addressOf returns a repository's address if its runs must be sent to a worker, and else "".
func (a *App) addressOf(ctx context.Context, repo string) (string, error) {
	if a.fleet == nil || a.worker {
		return "", nil
	}
	return a.runner.Ledger.Memo(ctx, ledger.Owner{}, addressMemo+repo)
}

// Synced is what has become of a loop's schedule. With no loop, it is about the whole repository.
type Synced struct {
	Repo  string    `json:"repo"`
	Loop  string    `json:"loop,omitempty"`
	State SyncState `json:"state"`
	Error string    `json:"error,omitempty"`
}

// SyncState says what a sync did to a schedule.
type SyncState string

// The states. What is broken stays as it was.
const (
	SyncAdded   SyncState = "added"
	SyncChanged SyncState = "changed"
	SyncKept    SyncState = "kept"
	SyncRemoved SyncState = "removed"
	SyncBroken  SyncState = "broken"
)
