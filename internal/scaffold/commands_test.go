package scaffold

import (
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"pawl/internal/config"
	"pawl/internal/offer"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

func TestValuesAreReadBackAsWritten(t *testing.T) {
	for _, value := range []string{
		"", "plain", "no", "~", "1.10", ".5", "a: b", "a #b", "- a", "*a", "it's", `"a"`, "{a}", "a\tb", " a ", "é\u2028",
		"a\n\nb", "a \nb", "a\x1b[2J", "a\r\nnetwork: all",
	} {
		env := map[string]string{"V": value}
		sidecar := run.Sidecar{Name: "db", Run: "a\n  b", Ready: "true", Timeout: time.Second, Env: env}
		gate := run.Gate{Name: "no", Run: "[ a ]", Dir: "a b", Results: "*.xml", Timeout: time.Second}
		source := Commands{Gates: []run.Gate{gate}, Sidecars: []run.Sidecar{sidecar}}.YAML()
		got, err := config.ParseRepo("config", source)
		env["V"] = strings.TrimSpace(value) // The configuration ignores space around any value.
		if err != nil || !reflect.DeepEqual(got.Sidecars, []run.Sidecar{sidecar}) || got.Gates[0] != gate {
			t.Errorf("%q: got %+v and %+v, %v from\n%s", value, got.Gates, got.Sidecars, err, source)
		}
	}
}

func TestAnOfferIsAdoptedByRemovingItsCommentMarks(t *testing.T) {
	offers := offer.Offers{
		Gates: []offer.Gate{
			{Name: "vet", Run: "go vet", File: "ci.yml\nnetwork: all", Recommended: true},
			{Name: "types", Run: "cd a\nmypy", Dir: "api", Setup: []string{"pip install mypy"}, Reason: "why"},
		},
		Sidecars: []offer.Sidecar{{Name: "redis", Run: "redis-server", Ready: "redis-cli ping", Reason: "why"}},
	}
	source := newConfig(Commands{Setup: "make deps"}, offers, "")
	written, err := config.ParseRepo("config", source)
	testenv.Must(t, err)
	if *written.Setup != "make deps" || len(written.Gates) != 1 || written.Sidecars != nil || written.Network != nil {
		t.Errorf("got more than the recommended offer:\n%s", source)
	}

	source = regexp.MustCompile(`(?m)^(  )# |^# (sidecars:)`).ReplaceAllString(source, "$1$2")
	adopted, err := config.ParseRepo("config", source)
	testenv.Must(t, err)
	if *adopted.Setup != "make deps && pip install mypy" || len(adopted.Gates) != 2 || len(adopted.Sidecars) != 1 {
		t.Errorf("got less than all offers:\n%s", source)
	}
}

func TestReplacingCommandsKeepsTheRestOfAConfiguration(t *testing.T) {
	commands := Commands{Gates: []run.Gate{{Name: "test", Run: "new", Timeout: run.DefaultGateTimeout}}}
	got, err := replaceCommands("config", []byte("gates:\r\n  # Mine.\r\n  test: old\r\nprotect: [db]\r\n"), commands)
	want := "# gates:\n#   # Mine.\n#   test: old\nprotect: [db]\n\n# From `pawl init --assist`.\n" +
		"setup: ''\ngates:\n  test: new\n"
	if err != nil || got != strings.ReplaceAll(want, "\n", "\r\n") {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := replaceCommands("config", []byte("{gates: {test: old}, protect: [db]}\n"), commands); err == nil {
		t.Errorf("got %q, want an error for a layout that cannot be edited by lines", got)
	}
}
