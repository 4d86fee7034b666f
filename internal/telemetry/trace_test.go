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

// collect starts the OpenTelemetry Collector's own receiver on loopback.
func collect(t *testing.T, protocol string) (address string, sink *consumertest.TracesSink) {
	t.Helper()
	address = "127.0.0.1:" + testenv.FreePort(t)
	factory, sink := otlpreceiver.NewFactory(), new(consumertest.TracesSink)
	config := factory.CreateDefaultConfig()
	testenv.Must(t, confmap.NewFromStringMap(map[string]any{"protocols::" + protocol + "::endpoint": address}).Unmarshal(config))
	receiver, err := factory.CreateTraces(t.Context(), receivertest.NewNopSettings(factory.Type()), config, sink)
	testenv.Must(t, err)
	testenv.Must(t, receiver.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { _ = receiver.Shutdown(t.Context()) }) // It waits for nothing, as the context has ended.
	return "http://" + address, sink
}

func TestARunArrivesAsOneTraceWithoutItsWords(t *testing.T) {
	for _, protocol := range []string{"http", "grpc"} {
		address, sink := collect(t, protocol)
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", address)
		server := modeltest.Start(modeltest.Sequence(modeltest.Shell("echo private"), modeltest.Say("It is private.")))
		t.Cleanup(server.Close)
		home := testenv.Dir(t, map[string]string{"config.yaml": fmt.Sprintf(
			"model: mock/m\nproviders: {mock: {api: anthropic, base_url: %q}}\nmodels: {mock/m: {price: {input: 3, output: 15}}}", server.URL)})
		agent := pawl.Agent{Dir: testenv.Repo(t, nil), Env: append(testenv.Env(), "PAWL_HOME="+home, "HOME="+home, "OTEL_EXPORTER_OTLP_ENDPOINT="+address, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol)}
		_, err := agent.Ask(t.Context(), "What is private?")
		testenv.Must(t, err)

		var lines []string
		names, traces := map[pcommon.SpanID]string{}, map[pcommon.TraceID]bool{}
		for _, batch := range sink.AllTraces() {
			// A span ends after those below it.
			spans := batch.ResourceSpans().At(0).ScopeSpans().At(0).Spans()
			for i := range spans.Len() {
				span := spans.At(spans.Len() - 1 - i)
				names[span.SpanID()], traces[span.TraceID()] = names[span.ParentSpanID()]+"/"+span.Name(), true
				lines = append(lines, fmt.Sprint(names[span.SpanID()], " ", span.Attributes().AsRaw()))
			}
		}
		for _, want := range [][2]string{{"/invoke_agent ask map", "pawl.outcome:done"}, {"/work/chat m ", "gen_ai.usage.output_tokens:"}, {"/work/execute_tool shell ", "gen_ai.tool.name:shell"}} {
			if !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, want[0]) && strings.Contains(line, want[1]) }) {
				t.Errorf("%s: no %q", protocol, want)
			}
		}
		if all := strings.Join(lines, "\n"); t.Failed() || len(traces) != 1 || strings.Contains(all, "private") {
			t.Fatalf("%s: %d traces:\n%s", protocol, len(traces), all)
		}
	}
}
