package fleet

import (
	"errors"
	"testing"

	"pawl/internal/forge"
	"pawl/internal/home"
	"pawl/internal/provider"
)

func TestWhenAnItemIsGivenUp(t *testing.T) {
	mistake, five := errors.New("mistake"), []string{"a", "b", "c", "d", "e"}
	one, two := five[:1], five[:2]
	for name, c := range map[string]struct {
		err      error
		failures failures
		workers  []string
		want     bool
	}{
		"a mistake on the only worker": {mistake, failures{"a": 1}, one, true},
		"a mistake on one of two":      {mistake, failures{"a": 5}, two, false},
		"a mistake on both":            {mistake, failures{"a": 1, "b": 1}, two, true},
		"a mistake on enough of many":  {mistake, failures{"a": 1, "b": 1, "c": 1, "d": 1}, five, true},
		"an unreachable remote, early": {fetchError{mistake}, failures{"a": 10, "b": 9}, two, false},
		"an unreachable remote, late":  {fetchError{mistake}, failures{"a": 10, "b": 10}, two, true},
		"an outage of the forge":       {&forge.StatusError{Status: 502}, failures{"a": 1}, one, false},
		"a full disk":                  {home.MachineError{Err: mistake}, failures{"a": 1}, one, false},
		"one worker without a key":     {provider.MissingKeyError{}, failures{"a": 50, "b": 1}, two, false},
	} {
		if got := c.failures.areFinal(isTransient(c.err), c.workers); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
