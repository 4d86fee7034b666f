package fleet

import (
	"context"
	"errors"
	"testing"

	"go.temporal.io/api/serviceerror"
)

func TestOnlyTimeoutsAreRetried(t *testing.T) {
	late := serviceerror.NewDeadlineExceeded("late")
	refused := serviceerror.NewPermissionDenied("no", "")
	for name, errs := range map[string][]error{
		"late, then in time": {late, context.DeadlineExceeded, nil},
		"always late":        {late, late, late},
		"refused":            {refused},
	} {
		asked := 0
		_, err := retryOnTimeout(func() (int, error) {
			asked++
			return 0, errs[asked-1]
		})
		if asked != len(errs) || !errors.Is(err, errs[asked-1]) {
			t.Errorf("%s: made %d requests, and got %v", name, asked, err)
		}
	}
}
