package secret

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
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
		found, err := Find(t.Context(), "a.py", text)
		if err != nil {
			t.Fatal(err)
		}
		for _, finding := range found {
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

func TestSettingsFilesHoldCredentialsOfAnyForm(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{".env", "PORT=8080\nexport DB_PASSWORD='correct-horse' # why", "correct-horse"},
		{"api/.env.local", "DB=postgres://me:correct-horse@db/shop", "correct-horse"},
		{"secrets.yaml", "api_key: correct-horse", "correct-horse"},
		{".npmrc", "//r.test/:_authToken=${NPM_TOKEN}", ""},
		{".env", "# The token goes in the next line.\nTOKEN=changeme\nMODE=development", ""},
		{".env.example", "TOKEN=correct-horse", ""},
		{"secrets.py", "token = read_the_token()", ""},
	} {
		var values []string
		for _, finding := range InSettings(c.file, c.text) {
			values = append(values, finding.Value)
		}
		if got := strings.Join(values, " "); got != c.want {
			t.Errorf("%s with %q: got %q, want %q", c.file, c.text, got, c.want)
		}
	}
}

func TestSecretsAreRedactedInTheFormsThatToolsPrint(t *testing.T) {
	const value = `s3cr3t/"value"+0123`
	for text, want := range map[string]string{
		"grep: s3c\x1b[01;31m\x1b[Kr3t\x1b[m\x1b[K/\"value\"+0123.": "grep: " + Mark + ".",
		"\x1b[1mbold\x1b[m":                            "\x1b[1mbold\x1b[m",
		`\# s3cr3t\/"value"\+0123 \*`:                  `\# ` + Mark + ` \*`,
		`refused: s3cr3t/"value…`:                      "refused: " + Mark + "…",
		`{"key":"s3cr3t/\"value\"+0123"}`:              `{"key":"` + Mark + `"}`,
		"https://h/?key=s3cr3t%2F%22value%22%2B0123&a": "https://h/?key=" + Mark + "&a",
	} {
		if got := (Known{value}).Redact(text); got != want {
			t.Errorf("%q becomes %q, want %q", text, got, want)
		}
	}
}

func TestErrorsAndLogsAreRedacted(t *testing.T) {
	known := Known{"hunter2-0123"}
	cause := fmt.Errorf("hunter2-0123 is refused: %w", io.EOF)
	if err := known.RedactError(cause); err.Error() != Mark+" is refused: EOF" || !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
	var log strings.Builder
	known.Logger(slog.New(slog.NewJSONHandler(&log, nil))).With("a", known[0]).Warn(known[0], "error", cause, "n", 1)
	if got := log.String(); strings.Count(got, Mark) != 3 || !strings.Contains(got, `"n":1`) {
		t.Errorf("got %s", got)
	}
}

func TestEachLineOfASecretIsOne(t *testing.T) {
	known := Known{}.With("-----BEGIN KEY-----\naaaaaaaaaaaa1\r\nbbbbbbbbbbbb2=\n-----END KEY-----")
	got := known.Redact("1\t-----BEGIN KEY-----\n2\taaaaaaaaaaaa1\n3\tbbbbbbbbbbbb2=")
	if want := "1\t-----BEGIN KEY-----\n2\t" + Mark + "\n3\t" + Mark; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
