package telemetry

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"pawl/internal/run"
)

// Metrics count what one process has done since it started.
type Metrics struct {
	registry                   *prometheus.Registry
	runs, spend, tokens, slots *prometheus.CounterVec
}

// NewMetrics returns metrics at zero.
func NewMetrics() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(m.registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{"repo", "loop"}, labels...))
	}
	m.runs = counter("pawl_runs_total", "Runs that have ended.", "outcome", "reason")
	m.spend = counter("pawl_spend_usd_total", "What model calls have cost.")
	m.tokens = counter("pawl_tokens_total", "The tokens of agents' calls.", "class")
	m.slots = counter("pawl_slots_total", "Slots by what became of them. Those of skipped runs count as ran.", "state")
	return m
}

// Gauge adds a figure that is read at each scrape.
func (m *Metrics) Gauge(name, help string, read func() float64) {
	promauto.With(m.registry).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read)
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Slot counts a slot, or several that were missed.
func (m *Metrics) Slot(repo, loop string, slot run.Slot) {
	m.slots.WithLabelValues(repo, loop, string(slot.State)).Add(float64(max(1, slot.Count)))
}

// Watch counts an event.
func (m *Metrics) Watch(r run.Run, event run.Event) {
	var bill run.Bill
	switch f := event.Data.(type) {
	case run.Replied:
		bill = f.Bill
	case run.CallFailed:
		bill = f.Bill
	case run.Judged:
		bill.Cost = f.Cost
	case run.Ended:
		m.runs.WithLabelValues(r.Repo, r.Loop, string(f.Outcome), string(f.Reason)).Inc()
		return
	default:
		return
	}
	m.spend.WithLabelValues(r.Repo, r.Loop).Add(bill.Cost.Dollars())
	for class, count := range map[string]int64{"input": bill.Tokens.Input, "output": bill.Tokens.Output, "cache_read": bill.Tokens.CacheRead, "cache_write": bill.Tokens.CacheWrite} {
		m.tokens.WithLabelValues(r.Repo, r.Loop, class).Add(float64(count))
	}
}
