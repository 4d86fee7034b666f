package gc

import (
	"os"
	"time"

	"github.com/gofrs/flock"

	"pawl/internal/home"
)

// minDeclarationsAge is how long a copy of declarations is kept after its last reading while a service is running.
// A run that started from the copy may still read it.
const minDeclarationsAge = 7 * 24 * time.Hour

// removeDeclarations removes the copies of declarations that no service has read for some time.
func removeDeclarations(state home.StateDir, age time.Duration) error {
	entries, _ := os.ReadDir(state.DeclaredDir()) // There are none before the first service.
	if len(entries) == 0 {
		return nil
	}
	lock := flock.New(state.DeclarationsLock())
	noService, err := lock.TryLock()
	if err != nil {
		return err
	}
	defer lock.Close()
	if !noService {
		age = max(age, minDeclarationsAge)
	}
	return removeOlder(state.DeclaredDir(), entries, time.Now().Add(-age))
}
