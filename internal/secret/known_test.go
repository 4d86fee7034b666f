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

func TestValuesOfASettingsFile(t *testing.T) {
	const settings = `# comment line
export API_KEY="first-secret" # why
PORT=80
KEY=placeholder
HOST=localhost:3000
MODE=development
REGION=us-east-1
DB=pg://u:password1@db
"token": "first-secret-longer",
QUJDREVGR0hJSg==
`
	known := Known{}.With(Values(settings)...)
	want := Known{"first-secret-longer", "pg://u:password1@db", "QUJDREVGR0hJSg==", "first-secret", "password1"}
	if !slices.Equal(known, want) {
		t.Errorf("got %q, want %q", known, want)
	}
	if got := known.Redact("first-secret-longer on 80"); got != "[redacted secret] on 80" {
		t.Errorf("got %q", got)
	}
}

func TestOnlyTheStringsOfJSONAreRedacted(t *testing.T) {
	const input = `{"n":12345678,"a":"\u00e9\\","b":["x 12345678","p\u003c\"ss\\word"]}`
	got := Known{"12345678", `p<"ss\word`}.RedactJSON([]byte(input))
	if want := `{"n":12345678,"a":"\u00e9\\","b":["x [redacted secret]","[redacted secret]"]}`; string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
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

func TestEachLineOfAMultilineSecretIsRedacted(t *testing.T) {
	known := Known{}.With("-----BEGIN KEY-----\naaaaaaaaaaaa1\r\nbbbbbbbbbbbb2=\n-----END KEY-----")
	got := known.Redact("1\t-----BEGIN KEY-----\n2\taaaaaaaaaaaa1\n3\tbbbbbbbbbbbb2=")
	if want := "1\t-----BEGIN KEY-----\n2\t" + Mark + "\n3\t" + Mark; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
