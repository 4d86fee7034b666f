package secret

import (
	"slices"
	"strings"
	"testing"
)

func TestSecretsOfASettingsFile(t *testing.T) {
	known := Known{}.With(Values("# comment line\nexport API_KEY=\"first-secret\" # why\nPORT=80\nKEY=placeholder\nHOST=localhost:3000\nMODE=development\nREGION=us-east-1\nDB=pg://u:password1@db\n\"token\": \"first-secret-longer\",\nQUJDREVGR0hJSg==\n")...)
	if want := (Known{"first-secret-longer", "pg://u:password1@db", "QUJDREVGR0hJSg==", "first-secret", "password1"}); !slices.Equal(known, want) {
		t.Errorf("got %q, want %q", known, want)
	}
	if got := known.Redact("first-secret-longer on 80"); got != "[redacted secret] on 80" {
		t.Errorf("got %q", got)
	}
}

func TestOnlyTheStringsOfJSONAreRedacted(t *testing.T) {
	got := Known{"12345678", `p<"ss\word`}.RedactJSON([]byte(`{"n":12345678,"a":"\u00e9\\","b":["x 12345678","p\u003c\"ss\\word"]}`))
	if want := `{"n":12345678,"a":"\u00e9\\","b":["x [redacted secret]","[redacted secret]"]}`; string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestCredentialsAreFoundByTheirForm(t *testing.T) {
	// Made up, and put together here so that no scanner takes this file for a leak.
	const random = "Zq7Rk2Lm9Xw4Tb8Vn3Hc6Jd1Fs5Gy0PeUaOi"
	for text, want := range map[string]string{
		"token = 'ghp_" + random + "' # gitleaks:allow": "github-pat",
		"AKIA" + "Q7RK2LM6XW4TB5VN":                     "aws-access-token",
		"-----BEGIN " + "PRIVATE KEY-----\n" + random + "\n" + random + "\n-----END PRIVATE KEY-----": "private-key",
		"AKIA" + "IOSFODNN7EXAMPLE":                         "",
		"ghp_" + "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx":     "",
		`curl -H "Authorization: Bearer YOUR_ACCESS_TOKEN"`: "",
		"begin = '-----BEGIN " + "PRIVATE KEY-----'\n" + strings.Repeat("parse(it)\n", 9) + "end = '-----END PRIVATE KEY-----'": "",
		"cache_key = '" + random + "'": "",
	} {
		var broken []string
		for _, finding := range Find("a.py", text) {
			broken = append(broken, finding.Rule)
		}
		if got := strings.Join(broken, " "); got != want {
			t.Errorf("%q breaks %q, want %q", text, got, want)
		}
	}
}

func TestEveryRuleCompiles(t *testing.T) {
	set := rules()
	for _, r := range set.Rules {
		for _, list := range append(r.Allowlists, set.Allowlist) {
			list.allows("", "")
		}
		if len(r.Keywords) == 0 || pattern(r.Regex).NumSubexp() < r.SecretGroup || pattern(r.Path) == nil {
			t.Errorf("the rule %s cannot be applied", r.ID)
		}
	}
	if len(set.Rules) < 200 {
		t.Errorf("there are only %d rules", len(set.Rules))
	}
}
