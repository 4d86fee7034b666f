package forge_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"pawl/internal/forge"
)

func fetch(t *testing.T, handler http.HandlerFunc) ([]byte, error) {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	endpoint := forge.Endpoint{URL: server.URL, Client: forge.NewClient()}
	return endpoint.Fetch(t.Context(), forge.Attachment{Path: "/a.log"}, http.Header{"Private-Token": {"secret"}})
}

func TestOnlyTheForgeGetsTheTokenOfADownload(t *testing.T) {
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "token: ", r.Header.Get("Private-Token") != "")
	}))
	defer storage.Close()
	got, err := fetch(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, storage.URL, http.StatusFound)
	})
	if string(got) != "token: false" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestALargeDownloadIsRefused(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"by its length, before any of it arrives": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100000000")
		},
		"without a length or an end": func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 1<<16))
			}
		},
	} {
		if _, err := fetch(t, handler); !errors.Is(err, forge.ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestALoginPageIsNotAnAttachment(t *testing.T) {
	got, err := fetch(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!DOCTYPE html><p>Sign in") })
	if !forge.HasStatus(err, http.StatusForbidden) {
		t.Errorf("got %q, %v", got, err)
	}
}
