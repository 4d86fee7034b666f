package telemetry

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"pawl/internal/run"
)

// Metrics counts what this process has done since it started.
type Metrics struct {
	registry                   *prometheus.Registry
	runs, spend, tokens, slots *prometheus.CounterVec
}

// NewMetrics returns metrics whose counters are all zero.
func NewMetrics() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector())
	m.registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		labels = append([]string{"repo", "loop"}, labels...)
		return promauto.With(m.registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m.runs = counter("pawl_runs_total", "Runs that have ended.", "outcome", "reason")
	m.spend = counter("pawl_spend_usd_total", "What model calls have cost.")
	m.tokens = counter("pawl_tokens_total", "The tokens of agents' calls.", "class")
	m.slots = counter("pawl_slots_total", "Slots by state. A slot whose run was skipped counts as ran.", "state")
	return m
}

// Gauge adds a gauge whose value is read at each scrape.
func (m *Metrics) Gauge(name, help string, read func() float64) {
	promauto.With(m.registry).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read)
}

// Handler returns the handler that serves the metrics to Prometheus.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Slot counts one slot, or a series of missed slots.
func (m *Metrics) Slot(repo, loop string, slot run.Slot) {
	m.slots.WithLabelValues(repo, loop, string(slot.State)).Add(float64(max(1, slot.Count)))
}

// Watch updates the counters for one event of a run.
func (m *Metrics) Watch(r run.Run, event run.Event) {
	var bill run.Bill
	switch data := event.Data.(type) {
	case run.Replied:
		bill = data.Bill
	case run.CallFailed:
		bill = data.Bill
	case run.Judged:
		bill.Cost = data.Cost
	case run.Ended:
		if r.Tier != run.TierTrial { // A trial that fails is a measurement, and no cause for an alert.
			m.runs.WithLabelValues(r.Repo, r.Loop, string(data.Outcome), string(data.Reason)).Inc()
		}
		return
	default:
		return
	}
	m.spend.WithLabelValues(r.Repo, r.Loop).Add(bill.Cost.Dollars())
	byClass := map[string]int64{
		"input":       bill.Tokens.Input,
		"output":      bill.Tokens.Output,
		"cache_read":  bill.Tokens.CacheRead,
		"cache_write": bill.Tokens.CacheWrite,
	}
	for class, count := range byClass {
		m.tokens.WithLabelValues(r.Repo, r.Loop, class).Add(float64(count))
	}
}
