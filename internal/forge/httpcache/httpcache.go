// Package httpcache makes the reads of a forge's API conditional. It never answers without asking the server, so an
// answer is never stale. GitHub does not count a request that it answers with "not modified" against the rate limit.
package httpcache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const (
	maxBody = 16 << 20
	// maxSize limits all entries together.
	maxSize = 128 << 20
	// minEntrySize is what a small entry counts as, which limits the number of entries.
	minEntrySize = 32 << 10
	// smallestPage is the smallest default size of a page on any forge.
	smallestPage = 20
)

// Transport keeps responses in a directory that several processes may share.
// A failure to read or write that directory only makes a request unconditional.
type Transport struct {
	Next http.RoundTripper
	// Dir is created if its parent exists.
	Dir string
	// HasSecret reports whether a response must not be stored.
	HasSecret func(body string) bool
}

type entry struct {
	Header http.Header `json:"header"`
	Body   string      `json:"body"`
}

// RoundTrip implements [http.RoundTripper].
func (t Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	token := r.Header.Get("Authorization") + r.Header.Get("Private-Token")
	if r.Method != http.MethodGet || token == "" || r.Header.Get("Cache-Control") == "no-store" {
		return t.Next.RoundTrip(r)
	}
	key := sha256.Sum256([]byte(token + "\n" + r.Header.Get("Accept") + "\n" + r.URL.String()))
	file := filepath.Join(t.Dir, hex.EncodeToString(key[:]))
	var stored entry
	data, err := os.ReadFile(file)
	isStored := err == nil && json.Unmarshal(data, &stored) == nil && stored.Header.Get("ETag") != ""
	if isStored {
		r = r.Clone(r.Context())
		r.Header.Set("If-None-Match", stored.Header.Get("ETag"))
	}
	response, err := t.Next.RoundTrip(r)
	switch {
	case err != nil:
		return nil, err
	case isStored && response.StatusCode == http.StatusNotModified:
		_ = response.Body.Close()                     // It is empty.
		_ = os.Chtimes(file, time.Time{}, time.Now()) // At worst, the entry is removed early.
		maps.Copy(stored.Header, response.Header)
		stored.Header.Del("Content-Length")
		response.StatusCode, response.Status, response.Header = http.StatusOK, "200 OK", stored.Header
		response.Body, response.ContentLength = io.NopCloser(strings.NewReader(stored.Body)), int64(len(stored.Body))
		return response, nil
	case response.StatusCode != http.StatusOK, response.Header.Get("ETag") == "",
		!strings.HasPrefix(response.Header.Get("Content-Type"), "application/json"):
		return response, nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	if err != nil {
		return nil, errors.Join(err, response.Body.Close())
	}
	response.Body = readCloser{io.MultiReader(bytes.NewReader(body), response.Body), response.Body}
	if len(body) > maxBody || isFullLastPage(r, response, body) || t.HasSecret(string(body)) {
		_ = os.Remove(file) // There may be no earlier entry.
	} else {
		_ = t.store(file, entry{Header: response.Header.Clone(), Body: string(body)})
	}
	return response, nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// isFullLastPage reports whether a list could gain a page while this one stays the same. An ETag covers only the body,
// so the stored headers would then hide the new page.
func isFullLastPage(r *http.Request, response *http.Response, body []byte) bool {
	size, err := strconv.ParseInt(r.URL.Query().Get("per_page"), 10, 64)
	if err != nil {
		size = smallestPage
	}
	return !strings.Contains(response.Header.Get("Link"), `rel="next"`) && gjson.GetBytes(body, "#").Int() >= size
}

func (t Transport) store(file string, e entry) error {
	if err := os.Mkdir(t.Dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	temp, err := os.CreateTemp(t.Dir, "new-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	e.Header.Del("Set-Cookie")
	if err := errors.Join(json.NewEncoder(temp).Encode(e), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), file); err != nil {
		return err
	}
	return shrink(t.Dir, maxSize)
}

// shrink keeps the most recently used entries that fit in a size.
func shrink(dir string, size int64) error {
	entries, err := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		if size -= max(file.Size(), minEntrySize); size < 0 {
			err = errors.Join(err, os.Remove(filepath.Join(dir, file.Name())))
		}
	}
	return err
}
