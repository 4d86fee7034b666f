package web

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"time"

	"pawl/internal/text"
)

// submissionAge is how long a form's result is remembered.
const submissionAge = 24 * time.Hour

// submissions makes a form take effect at most once, however often a browser sends it. Each form that a page shows has
// a random field `once`, so the same action from a newer page is a new submission. The zero value is ready.
type submissions struct {
	mu     sync.Mutex
	recent map[string]submission
}

type submission struct {
	at time.Time
	// result carries out the action on its first call.
	result func() (actionResult, error)
}

// do carries out a form's action, or returns the result of an identical submission. The form must have been parsed.
func (s *submissions) do(r *http.Request, act func(*http.Request) (actionResult, error)) (actionResult, error) {
	if r.PostForm.Get("once") == "" {
		return act(r)
	}
	key := text.Digest(r.URL.Path, r.PostForm.Encode())
	s.mu.Lock()
	maps.DeleteFunc(s.recent, func(_ string, old submission) bool { return time.Since(old.at) > submissionAge })
	first, ok := s.recent[key]
	if !ok {
		// A browser cancels the first request when it sends the second.
		detached := r.WithContext(context.WithoutCancel(r.Context()))
		first = submission{at: time.Now(), result: sync.OnceValues(func() (actionResult, error) { return act(detached) })}
		if s.recent == nil {
			s.recent = map[string]submission{}
		}
		s.recent[key] = first
	}
	s.mu.Unlock()

	result, err := first.result()
	if err != nil { // Nothing has happened, so the user may try again.
		s.mu.Lock()
		delete(s.recent, key)
		s.mu.Unlock()
	}
	return result, err
}
