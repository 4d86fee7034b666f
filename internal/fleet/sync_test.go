package fleet

import (
	"context"
	"errors"
	"testing"

	"go.temporal.io/api/serviceerror"
)

func TestOnlyALateAnswerIsAskedForAgain(t *testing.T) {
	late, refused := serviceerror.NewDeadlineExceeded("late"), serviceerror.NewPermissionDenied("no", "")
	for name, errs := range map[string][]error{
		"late, then in time": {late, context.DeadlineExceeded, nil},
		"always late":        {late, late, late},
		"refused":            {refused},
	} {
		asked := 0
		_, err := patiently(func() (int, error) {
			asked++
			return 0, errs[asked-1]
		})
		if asked != len(errs) || !errors.Is(err, errs[asked-1]) {
			t.Errorf("%s: it asked %d times, and got %v", name, asked, err)
		}
	}
}
