package bench

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

const sampleLine = `{"instance_id": "a__b-1", "base_commit": "0123abc", "patch": "p", "problem_statement": "s", ` +
	`"version": 4.3, "created_at": "2022-03-03T15:14:54", "FAIL_TO_PASS": ["x"], "PASS_TO_PASS": "[\"y\"]", "extra": 1}`

func TestParseInstances(t *testing.T) {
	instances, err := ParseInstances([]byte("\uFEFF" + sampleLine + "\r\n\r\n" + sampleLine))
	if err != nil || len(instances) != 2 || instances[0].Date().Format(time.DateOnly) != "2022-03-03" {
		t.Errorf("got %v, %v", instances, err)
	}
	for content, want := range map[string]string{
		"":                     "no instance",
		"[" + sampleLine + "]": "line 1 is not an instance",
		sampleLine + "\n{":     "line 2 is not an instance",
		strings.Replace(sampleLine, "0123abc", "--all", 1):   "`base_commit` must be",
		strings.Replace(sampleLine, "a__b-1", `a\u001b`, 1):  "`instance_id` must be",
		strings.Replace(sampleLine, `"patch"`, `"other"`, 1): "needs a `patch`",
	} {
		if _, err := ParseInstances([]byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func FuzzParseInstances(f *testing.F) {
	f.Add([]byte(sampleLine))
	f.Fuzz(func(t *testing.T, data []byte) {
		instances, _ := ParseInstances(data)
		for _, instance := range instances {
			line, err := json.Marshal(instance)
			if again, parseErr := ParseInstances(line); err != nil || parseErr != nil || again[0].Patch != instance.Patch {
				t.Errorf("%s does not read back: %v, %v", line, err, parseErr)
			}
		}
	})
}
