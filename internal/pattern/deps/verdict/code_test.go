package verdict

import (
	"slices"
	"testing"
	"testing/fstest"

	"pawl/internal/git"
)

func TestUses(t *testing.T) {
	for _, c := range []struct {
		file, line, name string
		want             bool
	}{
		{"a.ts", `import x from "debug/node"`, "debug", true},
		{"a.js", `target: 'pino-pretty'`, "pino-pretty", true},
		{"a.js", `require('pino-pretty')`, "pino", false},
		{"a.js", `log.debug("to debug this")`, "debug", false},
		{"a.js", `import { debug } from "./log"`, "debug", false},
		{"a.py", `from flask_cors import CORS`, "flask_cors", true},
		{"a.py", `from flask_cors import CORS`, "flask", false},
		{"a.py", `    import os, jwt`, "jwt", true},
		{"a.go", `	yaml "gopkg.in/yaml.v2"`, "gopkg.in/yaml.v2", true},
		{"a.rs", `let v = serde_json::from_str(s);`, "serde_json", true},
		{"A.java", `import org.slf4j.Logger;`, "org.slf4j", true},
		{"Procfile", `web: gunicorn app`, "gunicorn", true},
	} {
		if _, got := uses(git.Line{Path: c.file, Text: c.line}, c.name); got != c.want {
			t.Errorf("%s in %s: got %v", c.name, c.line, got)
		}
	}
}

func TestReadNames(t *testing.T) {
	source := fstest.MapFS{
		"src/PIL/__init__.py": {}, "src/PIL/sub/__init__.py": {}, "tests/__init__.py": {}, "com/google/common/A.java": {},
	}
	if got := ReadNames(source); !slices.Equal(got, []string{"com.google.common", "PIL"}) {
		t.Errorf("got %v", got)
	}
}

func TestCutRating(t *testing.T) {
	for answer, want := range map[string]Verdict{
		"**Reachable**: a.js:1":       {Rating: Reachable, Text: "a.js:1"},
		"Used at a.js:1":              {Rating: Reachable, Text: "Used at a.js:1"},
		"Not used.":                   {Rating: Unused, Text: "Not used."},
		"Development — tests":         {Rating: Development, Text: "tests"},
		"Used only by tests":          {Rating: Reachable, Text: "Used only by tests"},
		"Development builds leak it.": {Text: "Development builds leak it."},
		"It is unused":                {Text: "It is unused"},
	} {
		if rating, rest := cutRating(answer); rating != want.Rating || rest != want.Text {
			t.Errorf("%s: got %q and %q", answer, rating, rest)
		}
	}
}
