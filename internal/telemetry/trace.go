// Package telemetry turns the events of runs into OpenTelemetry traces and Prometheus metrics. Neither contains the
// text of a prompt, a reply or a tool result.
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

// Tracer exports traces. A nil Tracer does nothing.
type Tracer struct{ provider *sdk.TracerProvider }

// NewTracer returns a tracer if the standard OTEL_ variables in env enable tracing, and nil otherwise. The exporter
// reads its remaining settings from the process's own environment.
func NewTracer(ctx context.Context, env map[string]string) (*Tracer, error) {
	if !tracingEnabled(env) {
		return nil, nil
	}
	exporter, err := newExporter(ctx, otlpSetting(env, "PROTOCOL"))
	if err != nil {
		return nil, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(semconv.ServiceName("pawl")), resource.WithFromEnv())
	return &Tracer{sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(service))}, err
}

func otlpSetting(env map[string]string, name string) string {
	return cmp.Or(env["OTEL_EXPORTER_OTLP_TRACES_"+name], env["OTEL_EXPORTER_OTLP_"+name])
}

func tracingEnabled(env map[string]string) bool {
	exporter := env["OTEL_TRACES_EXPORTER"]
	if exporter == "none" || strings.EqualFold(env["OTEL_SDK_DISABLED"], "true") {
		return false
	}
	return exporter == "otlp" || otlpSetting(env, "ENDPOINT") != ""
}

func newExporter(ctx context.Context, protocol string) (sdk.SpanExporter, error) {
	if protocol == "grpc" {
		return otlptracegrpc.New(ctx)
	}
	return otlptracehttp.New(ctx)
}

// Close sends the remaining spans, and waits a few seconds at most.
func (t *Tracer) Close() {
	if t == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	_ = t.provider.Shutdown(ctx) // The exporter logs its own failures.
}

// Watch returns a function that builds one trace from the events of a run, from when the run starts or resumes until
// it ends. Each task has a span, with spans for its stages, model calls and tool calls below it.
func (t *Tracer) Watch() func(run.Run, run.Event) {
	if t == nil {
		return func(run.Run, run.Event) {}
	}
	b := &traceBuilder{tracer: t.provider.Tracer("pawl"), tasks: map[string]*taskSpans{}}
	return b.add
}

// traceBuilder holds the open spans of one run.
type traceBuilder struct {
	tracer trace.Tracer
	tasks  map[string]*taskSpans
	spec   run.Spec
}

// taskSpans holds the open spans of one task.
type taskSpans struct {
	agent, stage trace.Span
	// lastEvent is the time of the task's last event, which is when its next model call or tool call started.
	lastEvent time.Time
	// calls are the tool calls of the step in progress.
	calls []run.ToolCall
	// model is the subagent's model, or "" if the task uses the run's model.
	model string
}

func (b *traceBuilder) add(r run.Run, event run.Event) {
	at := cmp.Or(event.At, time.Now())
	t := b.task(r, cmp.Or(event.Task, run.MainTask), at)
	switch data := event.Data.(type) {
	case run.Admitted:
		b.spec = data.Spec
	case run.TaskOpened:
		if i := slices.IndexFunc(b.spec.Subagents, func(a run.Subagent) bool { return a.Name == data.Agent }); i >= 0 {
			t.model = b.spec.Subagents[i].Model
		}
	case run.StageStarted:
		t.endStage(at)
		t.stage = b.startSpan(t.agent, string(data.Stage), at, trace.SpanKindInternal)
	case run.Replied:
		t.calls = data.Calls
		span := b.startModelCall(t, data.Model, data.Bill)
		span.SetAttributes(semconv.GenAIResponseFinishReasons(data.RawStop))
		endSpan(span, at, "")
	case run.CallFailed:
		endSpan(b.startModelCall(t, "", data.Bill), at, "provider")
	case run.StepFinished:
		b.addToolCalls(t, data.Results, at)
	case run.TaskClosed:
		b.endTask(event.Task, data.Ending, at)
	case run.Ended:
		t.agent.SetAttributes(attribute.String("pawl.level", string(r.Level)))
		if !r.Unmetered {
			t.agent.SetAttributes(attribute.Float64("pawl.cost_usd", r.Cost.Dollars()))
		}
		for name := range b.tasks {
			b.endTask(name, data.Ending, at)
		}
	}
	t.lastEvent = at
}

// task returns the spans of the named task. It starts them, and those of the task's ancestors, if necessary.
func (b *traceBuilder) task(r run.Run, name string, at time.Time) *taskSpans {
	if t, ok := b.tasks[name]; ok {
		return t
	}
	var parent trace.Span
	label := cmp.Or(r.Loop, string(r.Kind))
	if slash := strings.LastIndexByte(name, '/'); slash >= 0 {
		parentTask := b.task(r, name[:slash], at)
		parent = cmp.Or(parentTask.stage, parentTask.agent)
		label = name[slash+1:]
	}
	span := b.startSpan(parent, "invoke_agent "+label, at, trace.SpanKindInternal,
		semconv.GenAIOperationNameInvokeAgent,
		semconv.GenAIAgentName(label),
		semconv.GenAIConversationID(string(r.ID)),
		attribute.String("pawl.repo", r.Repo),
	)
	b.tasks[name] = &taskSpans{agent: span, lastEvent: at}
	return b.tasks[name]
}

// startModelCall starts the span of a model call. otherModel is set if an external agent called a model other than
// the run's.
func (b *traceBuilder) startModelCall(t *taskSpans, otherModel string, bill run.Bill) trace.Span {
	provider, model, _ := strings.Cut(cmp.Or(t.model, b.spec.Model), "/")
	model = cmp.Or(otherModel, model)
	if provider == "gemini" {
		provider = "gcp.gemini" // This is the name in OpenTelemetry's conventions.
	}
	return b.startSpan(t.stage, "chat "+model, t.lastEvent, trace.SpanKindClient,
		semconv.GenAIOperationNameChat,
		semconv.GenAIProviderNameKey.String(provider),
		semconv.GenAIRequestModel(model),
		semconv.GenAIUsageInputTokensKey.Int64(bill.Tokens.Prompt()),
		semconv.GenAIUsageOutputTokensKey.Int64(bill.Tokens.Output),
		semconv.GenAIUsageCacheReadInputTokensKey.Int64(bill.Tokens.CacheRead),
		semconv.GenAIUsageCacheCreationInputTokensKey.Int64(bill.Tokens.CacheWrite),
		attribute.Float64("pawl.cost_usd", bill.Cost.Dollars()),
	)
}

// addToolCalls adds a span for each tool call of a step. They all share the same times, because the calls are not
// timed individually.
func (b *traceBuilder) addToolCalls(t *taskSpans, results []run.ToolResult, at time.Time) {
	for i, call := range t.calls {
		span := b.startSpan(t.stage, "execute_tool "+call.Name, t.lastEvent, trace.SpanKindInternal,
			semconv.GenAIOperationNameExecuteTool,
			semconv.GenAIToolName(call.Name),
			semconv.GenAIToolCallID(call.ID),
		)
		var errorType string
		if i < len(results) && results[i].Failed {
			errorType = "tool"
		}
		endSpan(span, at, errorType)
	}
	t.calls = nil
}

func (b *traceBuilder) endTask(name string, ending run.Ending, at time.Time) {
	t := b.tasks[name]
	delete(b.tasks, name)
	t.endStage(at)
	t.agent.SetAttributes(
		attribute.String("pawl.outcome", string(ending.Outcome)),
		attribute.String("pawl.reason", string(ending.Reason)),
	)
	var errorType string
	if ending.IsFailure() {
		errorType = string(ending.Reason)
	}
	endSpan(t.agent, at, errorType)
}

func (t *taskSpans) endStage(at time.Time) {
	if t.stage != nil {
		endSpan(t.stage, at, "")
	}
}

func (b *traceBuilder) startSpan(
	parent trace.Span, name string, at time.Time, kind trace.SpanKind, attributes ...attribute.KeyValue,
) trace.Span {
	ctx := trace.ContextWithSpan(context.Background(), parent)
	_, span := b.tracer.Start(ctx, name,
		trace.WithTimestamp(at), trace.WithSpanKind(kind), trace.WithAttributes(attributes...))
	return span
}

// endSpan ends a span, and marks it as failed unless errorType is empty.
func endSpan(span trace.Span, at time.Time, errorType string) {
	if errorType != "" {
		span.SetAttributes(semconv.ErrorTypeKey.String(errorType))
		span.SetStatus(codes.Error, errorType)
	}
	span.End(trace.WithTimestamp(at))
}
