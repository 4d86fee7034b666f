package literal

import (
	"os/exec"
	"strings"
	"testing"
)

func TestSedScriptChangesOnlyTheValue(t *testing.T) {
	// A caret marks the value, which is always 1.0.
	for _, c := range []struct{ name, source, input, want string }{
		{name: "end of file", source: "a==^1.0", want: "a==2"},
		{name: "CRLF", source: "x\na==^1.0\n", input: "x\r\na==1.0\r\n", want: "x\r\na==2\r\n"},
		{name: "repeated", source: "<a><v>1.0</v><b><v>^1.0</v>", want: "<a><v>1.0</v><b><v>2</v>"},
		{name: "special characters", source: `a/&\[^1.0\&`, want: `a/&\[2\&`},
		{name: "other scripts", source: "é='^1.0'é", want: "é='2'é"},
		{name: "alternative", source: "a==^1.0 # x", input: "a==1.1 # x", want: "a==2 # x"},
		{name: "longer version", source: "a==^1.0", input: "a==1.0.5", want: "a==1.0.5"},
		{name: "other package", source: "a==^1.0", input: "b==1.0", want: "b==1.0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			v := Value{Text: "1.0", File: "f", Offset: strings.Index(c.source, "^")}
			source := strings.Replace(c.source, "^", "", 1)
			script, ok := v.SedScript(source, "2", []string{"1.1"})
			if !ok {
				t.Fatal("there is no script")
			}
			if c.input == "" {
				c.input = source
			}
			sed := exec.CommandContext(t.Context(), "sed", "-E", "-e", script)
			sed.Stdin = strings.NewReader(c.input)
			if got, err := sed.CombinedOutput(); err != nil || string(got) != c.want {
				t.Errorf("%s gave %q, %v; want %q", script, got, err, c.want)
			}
		})
	}
}

func TestSedScriptRefusesAValueThatIsNotInItsPlace(t *testing.T) {
	for _, v := range []Value{
		{Text: "1.0", File: "f"},
		{Text: "1.0", Offset: 3},
		{Text: "1.0", File: "f", Offset: 2},
		{Text: "1.0", File: "f", Offset: 99},
	} {
		if script, ok := v.SedScript("a==1.0", "2", nil); ok {
			t.Errorf("%+v gave %s", v, script)
		}
	}
}
