package main

import (
	"regexp"
	"strings"
	"testing"

	"pawl/internal/disk"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// The scripted model is the run's HTTP proxy here, so that it gets each request with the provider's own host name.
func TestManualProvidersWork(t *testing.T) {
	t.Parallel()
	examples := map[string]struct {
		address, header string
		// cost is for 1,000 tokens in and 1,000 out.
		cost float64
	}{
		"OpenRouter":      {"openrouter.ai/api/v1/chat/completions", "Authorization", 0.024},
		"Amazon Bedrock":  {"bedrock-runtime.us-east-1.amazonaws.com/anthropic/v1/messages", "X-Api-Key", 0.024},
		"Azure OpenAI":    {"my-resource.openai.azure.com/openai/v1/responses", "Authorization", 0.0144},
		"Claude on Azure": {"my-resource.services.ai.azure.com/anthropic/v1/messages", "X-Api-Key", 0.0264},
	}
	for _, b := range readPage(t, "docs/models.md").blocks {
		want, ok := examples[b.heading]
		if !ok {
			continue
		}
		delete(examples, b.heading)
		t.Run(b.heading, func(t *testing.T) {
			t.Parallel()
			const key = "sk-cloud-0123456789"
			call := modeltest.Shell("echo hi")
			call.Thinking, call.Usage = "hm", &run.Tokens{Input: 400, Output: 400}
			answer := modeltest.Reply{Text: "Hi.", Usage: &run.Tokens{Input: 600, Output: 600}}
			u, config := newUser(t, modeltest.Sequence(call, answer), ""), strings.ReplaceAll(b.text, "https://", "http://")
			testenv.Must(t, disk.WriteFiles(u.home, map[string]string{"config.yaml": config}))
			keyEnv := regexp.MustCompile(`key_env: (\w+)`).FindStringSubmatch(b.text)[1]
			u.env = []string{keyEnv + "=" + key, "HTTP_PROXY=" + u.server.URL, "NO_PROXY=", "no_proxy="}
			result := u.pawl(t, "ask", "Why")
			if result.Get("report").Str != "Hi." || result.Get("cost_usd").Float() != want.cost {
				t.Fatal(result)
			}
			if last := u.server.Requests()[1]; strings.HasSuffix(want.address, "/messages") && !last.Get("messages.2.content.0.cache_control").Exists() {
				t.Errorf("the conversation is not marked for the cache: %s", last.Get("messages"))
			}
			r := u.server.Requests()[0]
			if r.Host+r.Path != want.address || !strings.HasSuffix(r.Header.Get(want.header), key) || r.Effort() != "high" {
				t.Errorf("the request went to %s%s at the effort %q, with the headers %v", r.Host, r.Path, r.Effort(), r.Header)
			}
		})
	}
	if len(examples) > 0 {
		t.Errorf("the manual has no example for %v", examples)
	}
}
