package fetch

import (
	"sync"
)

// Memo caches results by key. Concurrent calls for the same key share one computation.
type Memo[T any] struct{ results sync.Map }

// Do returns the result for a key. Only the first call for the key runs compute.
func (m *Memo[T]) Do(key string, compute func() (T, error)) (T, error) {
	once, _ := m.results.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (T, error))()
}
