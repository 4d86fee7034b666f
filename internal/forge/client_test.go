package forge

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

// The subtests are not parallel, because closing a test server also closes the shared transport's connections.
func TestOnlyReadsAreRetried(t *testing.T) {
	const hangUp = 0
	for _, c := range []struct {
		name, method string
		// statuses are the server's responses in order. All of them must be requested.
		statuses []int
		// want is the status of the resulting error, or 200 for success.
		want int
	}{
		{"a read recovers", http.MethodGet, []int{502, hangUp, 200}, 200},
		{"a read gives up", http.MethodGet, []int{500, 500, 503}, 503},
		{"a read is rate-limited", http.MethodGet, []int{429}, 429},
		{"a read finds nothing", http.MethodGet, []int{404}, 404},
		{"a write fails", http.MethodPost, []int{502}, 502},
		{"a write gets no response", http.MethodPut, []int{hangUp}, hangUp},
	} {
		t.Run(c.name, func(t *testing.T) {
			var requests atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				status := c.statuses[min(int(requests.Add(1)), len(c.statuses))-1]
				if status == hangUp {
					panic(http.ErrAbortHandler)
				}
				w.Header().Set("Retry-After", "3600")
				w.WriteHeader(status)
			}))
			defer server.Close()
			request, err := http.NewRequestWithContext(t.Context(), c.method, server.URL, nil)
			if err != nil {
				t.Fatal(err)
			}
			got := hangUp
			response, err := NewClient().Do(request)
			if failure, ok := errors.AsType[*StatusError](err); ok {
				got = failure.Status
			} else if err == nil {
				defer response.Body.Close()
				got = response.StatusCode
			}
			if got != c.want || int(requests.Load()) != len(c.statuses) {
				t.Errorf("got %d (%v) after %d requests, want %d after %d", got, err, requests.Load(), c.want, len(c.statuses))
			}
		})
	}
}

func TestRateLimitEnd(t *testing.T) {
	now := time.Unix(1000, 0)
	for _, c := range []struct {
		status int
		header http.Header
		want   time.Time
	}{
		{403, http.Header{"Retry-After": {"30"}}, time.Unix(1030, 0)},
		{403, http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"5000"}}, time.Unix(5000, 0)},
		{403, http.Header{"X-Ratelimit-Remaining": {"9"}, "X-Ratelimit-Reset": {"5000"}}, time.Time{}},
		{429, http.Header{"Ratelimit-Reset": {"5000"}}, time.Unix(5000, 0)},
		{429, nil, time.Unix(1060, 0)},
		{503, http.Header{"Retry-After": {"30"}}, time.Time{}},
	} {
		if got := rateLimitEnd(c.status, c.header, now); !got.Equal(c.want) {
			t.Errorf("%d with %v: got %s, want %s", c.status, c.header, got, c.want)
		}
	}
}
