package github

import (
	"testing"

	"pawl/internal/forge"
)

func TestTheAddressOfTheAPI(t *testing.T) {
	for site, want := range map[string]string{
		"https://github.com":         "https://api.github.com/",
		"https://acme.ghe.com":       "https://api.acme.ghe.com/",
		"https://github.example.com": "https://github.example.com/api/v3/",
	} {
		f, err := New(forge.Endpoint{URL: site, Client: forge.NewClient()})
		if err != nil || f.api.BaseURL() != want {
			t.Errorf("%s: got %s and %v, want %s", site, f.api.BaseURL(), err, want)
		}
	}
}
