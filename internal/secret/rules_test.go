package secret

import (
	"slices"
	"strings"
	"testing"
)

func TestFindRecognizesCredentialFormats(t *testing.T) {
	// The credentials are made up. They are split so that secret scanners do not report this file.
	const (
		random   = "Zq7Rk2Lm9Xw4Tb8Vn3Hc6Jd1Fs5Gy0PeUaOi"
		beginKey = "-----BEGIN " + "PRIVATE KEY-----"
		endKey   = "-----END PRIVATE KEY-----"
	)
	for _, test := range []struct{ text, wantRule string }{
		{"token = 'ghp_" + random + "' # gitleaks:allow", "github-pat"},
		{"AKIA" + "Q7RK2LM6XW4TB5VN", "aws-access-token"},
		{beginKey + "\n" + random + "\n" + random + "\n" + endKey, "private-key"},
		{"AKIA" + "IOSFODNN7EXAMPLE", ""},
		{"ghp_" + "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx", ""},
		{`curl -H "Authorization: Bearer YOUR_ACCESS_TOKEN"`, ""},
		{"begin = '" + beginKey + "'\n" + strings.Repeat("parse(it)\n", 9) + "end = '" + endKey + "'", ""},
		{"cache_key = '" + random + "'", ""},
	} {
		found, err := Find(t.Context(), "a.py", test.text)
		if err != nil {
			t.Fatal(err)
		}
		var matched []string
		for _, finding := range found {
			matched = append(matched, finding.Rule)
		}
		if got := strings.Join(matched, " "); got != test.wantRule {
			t.Errorf("%q matches the rules %q, want %q", test.text, got, test.wantRule)
		}
	}
}

func TestEveryRuleCompiles(t *testing.T) {
	set := rules()
	for _, r := range set.Rules {
		// cachedRegexp panics for an invalid expression.
		cachedRegexp(r.Path)
		for _, list := range slices.Concat(r.Allowlists, []allowlist{set.Allowlist}) {
			for _, source := range list.Regexes {
				cachedRegexp(source)
			}
		}
		if len(r.Keywords) == 0 || cachedRegexp(r.Regex).NumSubexp() < r.SecretGroup {
			t.Errorf("the rule %s cannot be applied", r.ID)
		}
	}
	if len(set.Rules) < 200 {
		t.Errorf("there are only %d rules", len(set.Rules))
	}
}
