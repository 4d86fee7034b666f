// Package telemetry turns a run's events into OpenTelemetry traces and Prometheus metrics. Neither holds a prompt, a reply or a result.
package telemetry

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"pawl/internal/run"
)

// Tracer exports traces. The nil one does nothing.
type Tracer struct{ provider *sdk.TracerProvider }

// NewTracer returns nil unless the standard variables name a receiver. The exporter reads the rest of them from the process.
func NewTracer(ctx context.Context, env map[string]string) (_ *Tracer, err error) {
	setting := func(name string) string {
		return cmp.Or(env["OTEL_EXPORTER_OTLP_TRACES_"+name], env["OTEL_EXPORTER_OTLP_"+name])
	}
	if exporter := env["OTEL_TRACES_EXPORTER"]; setting("ENDPOINT") == "" && exporter != "otlp" || exporter == "none" || strings.EqualFold(env["OTEL_SDK_DISABLED"], "true") {
		return nil, nil
	}
	var exporter sdk.SpanExporter
	if setting("PROTOCOL") == "grpc" {
		exporter, err = otlptracegrpc.New(ctx)
	} else {
		exporter, err = otlptracehttp.New(ctx)
	}
	if err != nil {
		return nil, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(semconv.ServiceName("pawl")), resource.WithFromEnv())
	return &Tracer{sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(service))}, err
}

// Close sends what is left, for a few seconds at most.
func (t *Tracer) Close() {
	if t != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
		defer cancel()
		_ = t.provider.Shutdown(ctx) // The exporter logs its own failures.
	}
}

// Watch returns what traces one sitting of a run from its events: a span for the run and for each task, with their stages, model calls and tool calls below.
func (t *Tracer) Watch() func(run.Run, run.Event) {
	if t == nil {
		return func(run.Run, run.Event) {}
	}
	return (&sitting{tracer: t.provider.Tracer("pawl"), tasks: map[string]*taskSpans{}}).watch
}

type sitting struct {
	tracer trace.Tracer
	tasks  map[string]*taskSpans
	spec   run.Spec
}

type taskSpans struct {
	agent, stage trace.Span
	// last is the time of its last event, at which whatever it does next has begun.
	last  time.Time
	calls []run.ToolCall
	model string
}

func (s *sitting) start(parent trace.Span, name string, at time.Time, kind trace.SpanKind, attributes ...attribute.KeyValue) trace.Span {
	_, span := s.tracer.Start(trace.ContextWithSpan(context.Background(), parent), name, trace.WithTimestamp(at), trace.WithSpanKind(kind), trace.WithAttributes(attributes...))
	return span
}

func (s *sitting) task(r run.Run, name string, at time.Time) *taskSpans {
	if s.tasks[name] == nil {
		var parent trace.Span
		label := cmp.Or(r.Loop, string(r.Kind))
		if slash := strings.LastIndexByte(name, '/'); slash >= 0 {
			above := s.task(r, name[:slash], at)
			parent, label = cmp.Or(above.stage, above.agent), name[slash+1:]
		}
		s.tasks[name] = &taskSpans{last: at, agent: s.start(parent, "invoke_agent "+label, at, trace.SpanKindInternal,
			semconv.GenAIOperationNameInvokeAgent, semconv.GenAIAgentName(label), semconv.GenAIConversationID(string(r.ID)), attribute.String("pawl.repo", r.Repo))}
	}
	return s.tasks[name]
}

func (s *sitting) watch(r run.Run, event run.Event) {
	at := cmp.Or(event.At, time.Now())
	t := s.task(r, cmp.Or(event.Task, run.MainTask), at)
	defer func() { t.last = at }()
	switch f := event.Data.(type) {
	case run.Admitted:
		s.spec = f.Spec
	case run.TaskOpened:
		if i := slices.IndexFunc(s.spec.Subagents, func(a run.Subagent) bool { return a.Name == f.Agent }); i >= 0 {
			t.model = s.spec.Subagents[i].Model
		}
	case run.StageStarted:
		if t.stage != nil {
			t.stage.End(trace.WithTimestamp(at))
		}
		t.stage = s.start(t.agent, string(f.Stage), at, trace.SpanKindInternal)
	case run.Replied:
		t.calls = f.Calls
		s.chat(t, f.Model, f.Bill, at, "", semconv.GenAIResponseFinishReasons(f.RawStop))
	case run.CallFailed:
		s.chat(t, "", f.Bill, at, "provider")
	case run.StepFinished:
		// A step's calls are not timed one by one.
		for i, call := range t.calls {
			span := s.start(t.stage, "execute_tool "+call.Name, t.last, trace.SpanKindInternal, semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolName(call.Name), semconv.GenAIToolCallID(call.ID))
			end(span, at, map[bool]string{true: "tool"}[i < len(f.Results) && f.Results[i].Failed])
		}
		t.calls = nil
	case run.TaskClosed:
		s.close(event.Task, f.Ending, at)
	case run.Ended:
		if t.agent.SetAttributes(attribute.String("pawl.level", string(r.Level))); !r.Unmetered {
			t.agent.SetAttributes(attribute.Float64("pawl.cost_usd", r.Cost.Dollars()))
		}
		for name := range s.tasks {
			s.close(name, f.Ending, at)
		}
	}
}

func (s *sitting) chat(t *taskSpans, side string, bill run.Bill, at time.Time, fault string, more ...attribute.KeyValue) {
	provider, model, _ := strings.Cut(cmp.Or(t.model, s.spec.Model), "/")
	model = cmp.Or(side, model)
	end(s.start(t.stage, "chat "+model, t.last, trace.SpanKindClient, append(more,
		semconv.GenAIOperationNameChat, semconv.GenAIProviderNameKey.String(cmp.Or(map[string]string{"gemini": "gcp.gemini"}[provider], provider)), semconv.GenAIRequestModel(model),
		semconv.GenAIUsageInputTokensKey.Int64(bill.Tokens.Prompt()), semconv.GenAIUsageOutputTokensKey.Int64(bill.Tokens.Output),
		semconv.GenAIUsageCacheReadInputTokensKey.Int64(bill.Tokens.CacheRead), semconv.GenAIUsageCacheCreationInputTokensKey.Int64(bill.Tokens.CacheWrite),
		attribute.Float64("pawl.cost_usd", bill.Cost.Dollars()))...), at, fault)
}

func (s *sitting) close(name string, ending run.Ending, at time.Time) {
	t, fault := s.tasks[name], ""
	if delete(s.tasks, name); t.stage != nil {
		t.stage.End(trace.WithTimestamp(at))
	}
	if ending.IsFailure() {
		fault = string(ending.Reason)
	}
	t.agent.SetAttributes(attribute.String("pawl.outcome", string(ending.Outcome)), attribute.String("pawl.reason", string(ending.Reason)))
	end(t.agent, at, fault)
}

func end(span trace.Span, at time.Time, fault string) {
	if fault != "" {
		span.SetAttributes(semconv.ErrorTypeKey.String(fault))
		span.SetStatus(codes.Error, fault)
	}
	span.End(trace.WithTimestamp(at))
}
