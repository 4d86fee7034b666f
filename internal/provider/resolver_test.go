package provider

import (
	"fmt"
	"strings"
	"testing"

	"pawl/internal/config"
	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
	"pawl/internal/toolchain"
)

// newResolver returns a resolver that has a user's configuration, and a made-up key for every vendor.
func newResolver(t *testing.T, configuration string, env ...string) Resolver {
	t.Helper()
	user, err := config.LoadUser(testenv.Dir(t, map[string]string{"config.yaml": configuration}))
	testenv.Must(t, err)
	keys := []string{"ANTHROPIC_API_KEY=a", "OPENAI_API_KEY=o", "GEMINI_API_KEY=g"}
	return Resolver{User: user, Env: toolchain.ParseEnv(append(keys, env...)), ConfigFile: "config.yaml"}
}

func TestEveryDefaultModelIsListed(t *testing.T) {
	for _, d := range defaultModels {
		listed := meter.Prices().Models[d.name]
		if listed.Context == 0 || listed.MaxOutput == 0 || listed.Efforts == nil {
			t.Errorf("%s is listed as %+v", d.name, listed)
		}
	}
}

func TestEveryListedModelAcceptsItsRequests(t *testing.T) {
	server := modeltest.Start(modeltest.Sequence(modeltest.Say("hi")))
	defer server.Close()
	r := newResolver(t, "",
		"ANTHROPIC_BASE_URL="+server.URL, "OPENAI_BASE_URL="+server.URL+"/v1", "GOOGLE_GEMINI_BASE_URL="+server.URL)
	for name, listed := range meter.Prices().Models {
		m, err := r.Resolve(name)
		testenv.Must(t, err)
		if m.Window != listed.Context || m.MaxOutput != listed.MaxOutput {
			t.Errorf("%s has a context of %d and an output limit of %d", name, m.Window, m.MaxOutput)
		}
		for _, effort := range run.Efforts() {
			_, err := m.Connect(m.Endpoint).Send(t.Context(), model.Request{
				System:    "system",
				Turns:     []model.Turn{{Text: "go"}},
				Tools:     []model.Tool{{Name: "read", Schema: []byte("{}")}},
				MaxOutput: m.MaxOutput,
				Effort:    effort,
				MustCall:  true,
			})
			if err != nil {
				t.Errorf("%s at %s: %v", name, effort, err)
			}
		}
	}
}

func TestOpenAIModelsUseResponsesAtAnyURL(t *testing.T) {
	const models = "models: {openai/qwen: {price: {input: 0, output: 0}}, " +
		"openai/gpt-9: {price: {input: 1, output: 1}}, openai/mine: {like: openai/gpt-6-astra}}\n"
	for _, c := range []struct {
		name, yaml string
		want       *meter.Dialect
	}{
		{"openai/gpt-6-astra", "", meter.OpenAIResponses},
		{"openai/gpt-9", "", meter.OpenAIResponses},
		{"openai/mine", "", meter.OpenAIResponses},
		{"openai/qwen", "", meter.OpenAIChat},
		{"openai/gpt-5.5", "providers: {openai: {api: openai-chat}}", meter.OpenAIChat},
	} {
		r := newResolver(t, models+c.yaml, "OPENAI_BASE_URL=http://127.0.0.1:1/v1")
		if m, err := r.Resolve(c.name); m.Dialect != c.want || err != nil {
			t.Errorf("%s with %q has the wrong dialect, or the error %v", c.name, c.yaml, err)
		}
	}
}

func TestRegionalEndpointsCostMore(t *testing.T) {
	const opus, sol = "anthropic/claude-opus-5-6", "openai/gpt-6.2-sol"
	for _, c := range []struct {
		host, id, like string
		percent        run.Money
	}{
		{"api.openai.com", "m", sol, 100},
		{"EU.api.openai.com:443", "m", sol, 110},
		{"bedrock-runtime.us-east-1.amazonaws.com", "global.anthropic.m", opus, 100},
		{"bedrock-runtime.us-east-1.amazonaws.com", "us.anthropic.m", opus, 110},
		{"bedrock-runtime.us-gov-west-1.amazonaws.com", "anthropic.m", opus, 120},
		{"bedrock-mantle.us-east-1.api.aws", "anthropic.m", opus, 110},
		{"mine.services.ai.azure.com", "m", opus, 110},
		{"mine.openai.azure.com", "m", sol, 120},
		{"proxy.example", "m", sol, 100},
	} {
		const format = "providers: {p: {api: anthropic, base_url: 'https://%s'}}\nmodels: {p/%s: {like: %s}}"
		r := newResolver(t, fmt.Sprintf(format, c.host, c.id, c.like))
		m, err := r.Resolve("p/" + c.id)
		testenv.Must(t, err)
		for _, prompt := range []int64{100_000, 500_000} {
			want := meter.Prices().Models[c.like].Price.MaxCost(prompt, 1000) * c.percent / 100
			if got := m.Price.MaxCost(prompt, 1000); got != want {
				t.Errorf("%s at %s: a prompt of %d tokens costs %s, want %s", c.id, c.host, prompt, got, want)
			}
		}
	}
}

func TestAModelWithoutAPriceIsRefused(t *testing.T) {
	for _, c := range []struct{ name, env, want string }{
		{"anthropic/claude-opus-9", "A=", "{input: USD, output: USD, cache_read: USD}"},
		{"anthropic/claude-opus-5.6", "A=", `Did you mean "anthropic/claude-opus-5-6"?`},
		{"openai/typo", "A=", `like "openai/gpt-6.2-sole", which is not in the price table`},
		{"ollama/glm:cloud", "A=", "has no price"},
		{"ollama/gpt-oss:120b-cloud", "A=", "has no price"},
		{"ollama/glm", "OLLAMA_HOST=https://ollama.com", "has no price"},
	} {
		r := newResolver(t, "models: {openai/typo: {like: openai/gpt-6.2-sole}}", c.env)
		if _, err := r.Resolve(c.name); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}

func TestTheDefaultModelFollowsTheKeyThatIsSet(t *testing.T) {
	for _, d := range defaultModels {
		m, err := Resolver{Env: toolchain.Env{d.keyEnv: "key"}}.Resolve("")
		if m.Name != d.name || err != nil {
			t.Errorf("with %s, got %q, %v; want %q", d.keyEnv, m.Name, err, d.name)
		}
	}
	if _, err := (Resolver{}).Resolve(""); !IsUnavailable(err) {
		t.Errorf("without any key, got %v", err)
	}
}

func TestAModelWithoutItsKeyIsOtherwiseComplete(t *testing.T) {
	m, err := Resolver{}.Resolve("Anthropic/claude-opus-5-6")
	if !IsMissingKey(err) || m.Name != "anthropic/claude-opus-5-6" || m.Price.Free() || m.Dialect == nil {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestADeclaredPriceOverridesTheTable(t *testing.T) {
	r := newResolver(t, "models: {anthropic/claude-opus-5-6: {price: {input: 0, output: 0}}}")
	m, err := r.Resolve("anthropic/claude-opus-5-6")
	if !m.Price.Free() || !strings.HasPrefix(m.Billing, "free as you declared") || err != nil {
		t.Errorf("got %q, %v", m.Billing, err)
	}
}

func TestOllamaIsAskedForItsContext(t *testing.T) {
	server := modeltest.Start(nil)
	defer server.Close()
	server.SetOllamaWindow(40_000)
	r := newResolver(t, "models: {ollama/less: {context: 8000}, ollama/more: {context: 90000}}",
		"OLLAMA_HOST="+server.URL)
	measured := func(name string) (m Model, remark string, err error) {
		m, err = r.Resolve(name)
		testenv.Must(t, err)
		remark, err = r.MeasureOllama(t.Context(), name, &m.Model)
		return m, remark, err
	}
	for name, want := range map[string]int64{
		"ollama/m": 40_000, "ollama/m:8b": 40_000, "ollama/less": 8000, "ollama/more": 40_000,
	} {
		if m, _, err := measured(name); m.Window != want || m.MaxOutput != want/4 || err != nil {
			t.Errorf("%s has a context of %d, want %d; error %v", name, m.Window, want, err)
		}
	}
	_, _, err := measured("ollama/" + modeltest.OllamaCloudCopy)
	if err == nil || !strings.Contains(err.Error(), "has no price") {
		t.Errorf("a copy of a cloud model gave %v", err)
	}
	server.Close()
	if m, remark, err := measured("ollama/m"); m.Window != 4096 || !strings.Contains(remark, "assuming") || err != nil {
		t.Errorf("with Ollama down, the context is %d (%s); error %v", m.Window, remark, err)
	}
}
