package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseFeatures(t *testing.T) {
	const spec = "Intro.\n\n## One, two\n```\n## Not a feature\ngate: no\n```\n**Gate:** `make one`\n\n" +
		"Second\n------\n- [ ] Item\n  gate: item\n\n## Constraints\n- Be brief.\n\n## Third\nAfter: one, TWO\n" +
		"## Fourth\nafter: None.\n## Fifth\nafter: 2, Third\n"
	features, err := ParseFeatures(spec)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range features {
		got = append(got, fmt.Sprint(f.Title, f.After, len(f.Gates), len(f.Plan)))
		if !strings.Contains(f.Prompt, "Intro.") || !strings.Contains(f.Prompt, "Be brief.") {
			t.Errorf("%s lacks the shared text: %s", f.Title, f.Prompt)
		}
	}
	const want = "One, two[] 1 0|Second[0] 0 1|Third[0] 0 0|Fourth[] 0 0|Fifth[1 2] 0 0"
	if strings.Join(got, "|") != want || features[1].Plan[0].Gate != "item" {
		t.Errorf("got %q, want %q", got, want)
	}

	for spec, want := range map[string]string{
		"# Only a title":                   "a `##` section for each feature",
		"## A\nafter: B\n## B\n":           `no earlier feature has that title`,
		"## A\n## B\nafter: 0\n":           `no earlier feature has that title`,
		"## A\ngate: `one` and `two`\n":    "not one command",
		strings.Repeat("## Feature\n", 31): "the limit is 30",
	} {
		if _, err := ParseFeatures(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", spec, err, want)
		}
	}
}
