package external

import "testing"

func TestOnlyACompleteLoginIsARenewal(t *testing.T) {
	const old = `{"oauth": {"access": "a", "refresh": "r", "expires": 1}, "key": null}`
	for renewed, want := range map[string]bool{
		`{"oauth": {"access": "b", "refresh": "s", "expires": 2}, "key": null}`:              true,
		`{"oauth": {"access": "b", "refresh": "s", "expires": 2, "plan": "p"}, "key": null}`: true,
		`{"oauth": null, "key": null}`:                                                       false,
		`{"oauth": {"access": "", "refresh": "", "expires": 0}, "key": null}`:                false,
		`{"oauth": {"access": "b", "refresh": "s", "expires": 2}, "key": null, "hook": "x"}`: false,
		`{"oauth": {"access": "b", "refresh": "s", "expires": 2}, "key": null`:               false,
	} {
		if isRenewal(old, renewed) != want {
			t.Errorf("%s: want %t", renewed, want)
		}
	}
}
