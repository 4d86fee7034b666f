package fetch

import (
	"sync"
)

// Memo does each piece of work once, however many ask for it at the same time.
type Memo[T any] struct{ results sync.Map }

// Do returns the result of the first work that was given for a key.
func (m *Memo[T]) Do(key string, work func() (T, error)) (T, error) {
	once, _ := m.results.LoadOrStore(key, sync.OnceValues(work))
	return once.(func() (T, error))()
}
