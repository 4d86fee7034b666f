package git

import (
	"slices"
	"testing"

	"pawl/internal/testenv"
)

func TestFilesAreTakenUntilTheRunsRoomIsUsed(t *testing.T) {
	dir := testenv.Dir(t, map[string]string{"a": "12345", "b": "123456", "c": "12345"})
	got := sortChanges(t.Context(), runner{dir: dir, env: testenv.Env()}, []string{"?? a", "?? b", " M c"}, nil, 10)
	if !slices.Equal(got.added, []string{"a", "c"}) || !slices.Equal(got.skipped, []string{"b (the checkpoints have taken 256 MiB)"}) {
		t.Errorf("got %+v", got)
	}
}
