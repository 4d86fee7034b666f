package httpcache

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"pawl/internal/testenv"
)

func TestTheLeastRecentlyUsedEntriesGoFirst(t *testing.T) {
	dir := testenv.Dir(t, map[string]string{"a": "", "b": "", "c": ""})
	testenv.Must(t, os.Chtimes(filepath.Join(dir, "b"), time.Time{}, time.Now().Add(-time.Hour)))
	testenv.Must(t, shrink(dir, 2*minEntrySize))
	if left := testenv.Sh(t, dir, "echo *"); left != "a c" {
		t.Errorf("got %q, want a and c", left)
	}
}
