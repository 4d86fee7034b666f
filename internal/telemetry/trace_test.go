package telemetry_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"pawl"
	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// startCollector starts the OpenTelemetry Collector's own receiver on loopback.
func startCollector(t *testing.T, protocol string) (url string, sink *consumertest.TracesSink) {
	t.Helper()
	address := "127.0.0.1:" + testenv.FreePort(t)
	factory := otlpreceiver.NewFactory()
	sink = new(consumertest.TracesSink)
	config := factory.CreateDefaultConfig()
	settings := confmap.NewFromStringMap(map[string]any{"protocols::" + protocol + "::endpoint": address})
	testenv.Must(t, settings.Unmarshal(config))
	receiver, err := factory.CreateTraces(t.Context(), receivertest.NewNopSettings(factory.Type()), config, sink)
	testenv.Must(t, err)
	testenv.Must(t, receiver.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { _ = receiver.Shutdown(t.Context()) }) // It returns at once, because the context has ended.
	return "http://" + address, sink
}

func TestARunArrivesAsOneTraceWithoutItsText(t *testing.T) {
	for _, protocol := range []string{"http", "grpc"} {
		url, sink := startCollector(t, protocol)
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url)
		server := modeltest.Start(modeltest.Sequence(modeltest.Shell("echo private"), modeltest.Say("It is private.")))
		t.Cleanup(server.Close)
		const config = "model: mock/m\nproviders: {mock: {api: anthropic, base_url: %q}}\n" +
			"models: {mock/m: {price: {input: 3, output: 15}}}"
		home := testenv.Dir(t, map[string]string{"config.yaml": fmt.Sprintf(config, server.URL)})
		env := append(testenv.Env(), "PAWL_HOME="+home, "HOME="+home,
			"OTEL_EXPORTER_OTLP_ENDPOINT="+url, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol)
		agent := pawl.Agent{Dir: testenv.Repo(t, nil), Env: env}
		_, err := agent.Ask(t.Context(), "What is private?")
		testenv.Must(t, err)

		var lines []string
		names := map[pcommon.SpanID]string{}
		traces := map[pcommon.TraceID]bool{}
		for _, batch := range sink.AllTraces() {
			// A span ends after its children, so reading backwards visits parents first.
			spans := batch.ResourceSpans().At(0).ScopeSpans().At(0).Spans()
			for i := range spans.Len() {
				span := spans.At(spans.Len() - 1 - i)
				names[span.SpanID()] = names[span.ParentSpanID()] + "/" + span.Name()
				traces[span.TraceID()] = true
				lines = append(lines, fmt.Sprint(names[span.SpanID()], " ", span.Attributes().AsRaw()))
			}
		}
		for span, attribute := range map[string]string{
			"/invoke_agent ask map":     "pawl.outcome:done",
			"/work/chat m ":             "gen_ai.usage.output_tokens:",
			"/work/execute_tool shell ": "gen_ai.tool.name:shell",
		} {
			matches := func(line string) bool { return strings.Contains(line, span) && strings.Contains(line, attribute) }
			if !slices.ContainsFunc(lines, matches) {
				t.Errorf("%s: there is no span %q with %q", protocol, span, attribute)
			}
		}
		if all := strings.Join(lines, "\n"); t.Failed() || len(traces) != 1 || strings.Contains(all, "private") {
			t.Fatalf("%s: %d traces:\n%s", protocol, len(traces), all)
		}
	}
}
