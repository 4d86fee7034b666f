package secret

import (
	"strings"
	"testing"
	"time"
)

func valuesInSettings(file, text string) string {
	var values []string
	for _, finding := range InSettings(file, text) {
		values = append(values, finding.Value)
	}
	return strings.Join(values, " ")
}

func TestSettingsFilesAreRecognizedByName(t *testing.T) {
	for want, names := range map[string][]string{
		"correct-horse": {
			".env~", ".env copy", ".env (1)", "env.local", "prod.env.bak", ".flaskenv", ".npmrc~", "secrets.prod.yaml",
			"secrets copy 2.yml", "app-secrets.json", "client_secret_12-ab.apps.json", "config/database.yml",
			"local.settings.json", "appsettings.json", "appsettings.Production.json",
		},
		"": {"env.go", "env.test.ts", ".envoy", "secretary.json", "secrets.go", "database.example.yml", "settings.json"},
	} {
		for _, name := range names {
			if got := valuesInSettings(name, `"password": "correct-horse",`); got != want {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		}
	}
}

func TestSettingsAreDistinguishedFromReferencesAndComments(t *testing.T) {
	for _, test := range []struct{ file, text, want string }{
		{".env", "PORT=8080\nexport DB_PASSWORD='correct-horse' # why", "correct-horse"},
		{"api/.env.local", "DB=postgres://me:correct-horse@db/shop", "correct-horse"},
		{"secrets.yaml", "api_key: correct-horse", "correct-horse"},
		{".npmrc", "//r.test/:_authToken=${NPM_TOKEN}", ""},
		{".env", "# The token goes in the next line.\nTOKEN=changeme\nMODE=development", ""},
		{".env.example", "TOKEN=correct-horse", ""},
		{"secrets.py", "token = read_the_token()", ""},
		{".env", "PASSWORD=$uperSecret9\nTOKEN='$2b$10$abcdefgh'", "$uperSecret9 $2b$10$abcdefgh"},
		{".env", "PASSWORD=<k9!horse\nTOKEN={k9!horse\nSECRET=[k9!horse", "<k9!horse {k9!horse [k9!horse"},
		{".env", "A_TOKEN=$OTHER_TOKEN\nB_TOKEN=\"${other_token}\"\nC_TOKEN=<your token>\nD_TOKEN={{ a.token }}", ""},
		{"database.yml", "password: <%= ENV['DB_PASSWORD'] %>", ""},
		{".env", "# DB_PASSWORD=correct-horse\n# The old token was API_KEY=wrong-horse", "correct-horse wrong-horse"},
		{"secrets.yml", "  # password: correct-horse", "correct-horse"},
		{".netrc", "# machine h login me password correct-horse", "correct-horse"},
		{".env", "# Note: the token goes in the next line.\n# Get a token: https://shop.test/tokens", ""},
		{".pgpass", "# hostname:port:database:username:password\ndb:5432:*:me:correct-horse\n", "correct-horse"},
		{"appsettings.json", `"Shop": "Server=db;Pwd=correct-horse"`, "correct-horse"},
		{"local.settings.json", `"Storage": "AccountName=a;AccountKey=correct-horse"`, "correct-horse"},
	} {
		if got := valuesInSettings(test.file, test.text); got != test.want {
			t.Errorf("%s with %q: got %q, want %q", test.file, test.text, got, test.want)
		}
	}
}

func TestRandomURLPasswordCountsInAnyFile(t *testing.T) {
	const random = "Zq7Rk2Lm9Xw4"
	for login, want := range map[string]string{
		"me:" + random + "@db.shop.test":        random,
		":" + random + "@10.0.0.7:6379":         random,
		"me:" + random + "@localhost.shop.test": random,
		"me:" + random + "@localhost:5432":      "",
		"me:" + random + "@127.0.0.1":           "",
		"me:" + random + "@[::1]:5432":          "",
		"me:password123@db.shop.test":           "",
		"me:correct-horse@db.shop.test":         "",
		"me:{config.db2Login}@db.shop.test":     "",
		`db:5432","` + random + "@shop.test":    "",
	} {
		for _, file := range []string{"main.py", ".env.example"} {
			if got := valuesInSettings(file, `urls = ["postgres://`+login+`"]`); got != want {
				t.Errorf("%s with %q: got %q, want %q", file, login, got, want)
			}
		}
	}
}

func TestSettingsAreScannedInLinearTime(t *testing.T) {
	if testing.Short() {
		t.Skip("only a large input shows quadratic time")
	}
	for _, fragment := range []string{"token ", "token", "://a:", "://a:b@", "a:", "{", "pwd\t"} {
		text := "# ://a:" + strings.Repeat(fragment, 200_000/len(fragment)) + "@h"
		start := time.Now()
		InSettings(".env", text)
		InSettings("main.py", text)
		if took := time.Since(start); took > 20*time.Second {
			t.Errorf("a line of %q took %s", fragment, took)
		}
	}
}
