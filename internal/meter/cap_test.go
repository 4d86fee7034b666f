package meter_test

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"pawl/internal/meter"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// provider bills whatever a request's limits allow, and keeps its own account, independently of the meter.
type provider struct {
	random *rand.Rand
	rates  meter.Rates
	// writesCache means that the API has a price for cache writes.
	writesCache bool
	// reportsEarly means that the API reports the input before any output.
	reportsEarly bool
	// counted is the size in tokens of the conversation that the provider has answered.
	counted int64
	// seen is the size of that conversation in bytes.
	seen int64
	// billed is in millionths of run.Money, so that nothing is rounded.
	billed int64
	// outage is the number of calls that will still fail.
	outage int
	// answered means that the last reply was complete.
	answered bool
}

// upTo returns a number from 1 to n. Half of the time, it returns n itself.
func (p *provider) upTo(n int64) int64 { return min(n, 1+p.random.Int64N(2*n)) }

func (p *provider) reply(r modeltest.Request) modeltest.Reply {
	p.answered = false
	if p.outage == 0 && p.random.IntN(20) == 0 {
		p.outage = p.random.IntN(30)
	}
	if p.outage > 0 {
		p.outage--
		return modeltest.Reply{Error: modeltest.Overloaded}
	}
	size := int64(len(r.Get("[messages,input,contents]|0").Raw))
	prompt := p.counted + p.upTo(size-p.seen)
	// The cache may hold any part of the prompt, or have expired.
	u := run.Tokens{Output: p.upTo(r.MaxOutput()), CacheWrite: p.upTo(prompt)}
	if !p.writesCache {
		u.CacheWrite = 0
	}
	u.CacheRead = p.random.Int64N(prompt - u.CacheWrite + 1)
	u.Input = prompt - u.CacheWrite - u.CacheRead
	reply := modeltest.Reply{Text: "ok", Usage: &u, NoUsage: p.random.IntN(5) == 0}
	switch p.random.IntN(10) {
	case 0:
		reply.Cut = true
	case 1:
		reply.Error, reply.ErrorAt = modeltest.Overloaded, modeltest.AfterOutput
	case 2:
		reply.Error, reply.ErrorAt = modeltest.RateLimited, modeltest.BeforeOutput
		reply.NoUsage = false
		u.Output = 0
		if !p.reportsEarly {
			return reply // The provider bills only what it has reported.
		}
	case 3, 4:
		reply.ThinkFor, u.Output = r.MaxOutput(), r.MaxOutput()
		fallthrough
	default:
		p.counted, p.seen, p.answered = u.Total(), size, true
	}
	p.billed += u.Input*int64(p.rates.Input) + u.Output*int64(p.rates.Output) +
		u.CacheRead*int64(p.rates.CacheRead) + u.CacheWrite*int64(p.rates.CacheWrite)
	return reply
}

func TestTheCapIsNeverExceededWhateverIsBilled(t *testing.T) {
	t.Parallel()
	seeds := 100
	if testing.Short() {
		seeds = 24
	}
	l, server := testenv.Ledger(t, time.Now), serve(t)
	calls := 0
	for seed := range seeds {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		dollars := func(most float64) run.Money { return 1 + run.Money(random.Float64()*most*float64(run.Dollar)) }
		a, limit := apis[seed%len(apis)], dollars(20)
		p := &provider{
			random: random,
			rates: meter.Rates{
				Input:      dollars(10),
				Output:     run.Dollar + dollars(50),
				CacheRead:  dollars(2),
				CacheWrite: dollars(20),
			},
			writesCache:  a.dialect != meter.Gemini,
			reportsEarly: a.dialect == meter.AnthropicMessages,
		}
		server.Play(p.reply)
		id, writer := testenv.Begin(t, l, "repo", "")
		var (
			m       *meter.Meter
			history meter.History
		)
		for body := a.hello(); ; calls++ {
			if m == nil || random.IntN(5) == 0 {
				// A new process resumes the run, and knows only the history.
				m = newMeter(writer, a.path, runCap(limit))
				m.Dialect, m.Price = a.dialect, meter.Price{Rates: p.rates}
			}
			receipt, err := postAfter(t.Context(), m, history, server.URL+a.path, body)
			if _, halted := errors.AsType[*meter.CapError](err); halted {
				break
			}
			if err := errors.Join(err, receipt.Err); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			server.Requests() // This takes the server's lock, which orders the provider's writes before the next read.
			if p.answered {
				longer := a.extend(body, strings.Repeat("x", random.IntN(8000))+".")
				history = meter.History{
					Output:  history.Output + receipt.Bill.Tokens.Output,
					Counted: receipt.Bill.Tokens.Total(),
					Added:   int64(len(longer) - len(body)),
				}
				body = longer
			}
		}
		r, err := l.Find(t.Context(), id)
		testenv.Must(t, err)
		server.Requests()
		if p.billed > int64(r.Cost)*1e6 || r.Cost > limit {
			t.Fatalf("seed %d: the provider billed %d, the ledger has %d, and the cap is %d", seed, p.billed/1e6, r.Cost, limit)
		}
	}
	if calls < 5*seeds {
		t.Errorf("only %d calls were made, which is too few to test the cap", calls)
	}
}
