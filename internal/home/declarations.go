package home

import "github.com/gofrs/flock"

// HoldDeclarations tells every collection that this process reads copies of declarations, until its session closes.
// The state directory must exist.
func (h *Home) HoldDeclarations() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.declarationsLock == nil {
		h.declarationsLock = flock.New(h.State().DeclarationsLock())
	}
	return h.declarationsLock.RLock()
}
