package meter_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"pawl/internal/meter"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// provider bills whatever a request's limits allow, and keeps its own account, apart from the meter's.
type provider struct {
	random *rand.Rand
	rates  meter.Rates
	// counted is the size in tokens of the conversation that it has answered, and seen its size in bytes.
	counted, seen int64
	// billed is in millionths of run.Money, so that nothing is rounded.
	billed int64
}

// upTo returns a number from 1 to n, and as often as not n itself.
func (p *provider) upTo(n int64) int64 { return min(n, 1+p.random.Int64N(2*n)) }

func (p *provider) reply(r modeltest.Request) modeltest.Reply {
	if p.random.IntN(10) == 0 {
		return modeltest.Reply{Status: 529}
	}
	size := int64(len(r.Get("messages").Raw))
	prompt := p.counted + p.upTo(size-p.seen)
	// The cache may hold any part of the prompt, or have expired.
	u := run.Tokens{Output: p.upTo(r.MaxOutput()), CacheWrite: p.upTo(prompt)}
	u.CacheRead = p.random.Int64N(prompt - u.CacheWrite + 1)
	u.Input = prompt - u.CacheWrite - u.CacheRead
	p.billed += u.Input*int64(p.rates.Input) + u.Output*int64(p.rates.Output) + u.CacheRead*int64(p.rates.CacheRead) + u.CacheWrite*int64(p.rates.CacheWrite)

	reply := modeltest.Reply{Text: "ok", Usage: &u, Cut: p.random.IntN(5) == 0, NoUsage: p.random.IntN(5) == 0}
	if !reply.Cut {
		p.counted, p.seen = u.Total(), size
	}
	return reply
}

func TestWhateverIsBilledTheCapIsNeverPassed(t *testing.T) {
	l, server := testenv.Ledger(t, time.Now), serve(t)
	calls := 0
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		dollars := func(most float64) run.Money { return 1 + run.Money(random.Float64()*most*float64(run.Dollar)) }
		p := &provider{random: random, rates: meter.Rates{Input: dollars(10), Output: run.Dollar + dollars(50), CacheRead: dollars(2), CacheWrite: dollars(20)}}
		server.Play(p.reply)
		limit, path := dollars(4), []string{messages, chat}[seed%2]
		id, journal := testenv.Begin(t, l, "repo", "")
		m := newMeter(journal, path, runCap(limit))
		m.Price = meter.Price{Rates: p.rates}

		for body := helloTo(path); ; calls++ {
			receipt, err := post(t.Context(), m, server.URL+path, body)
			if _, halted := errors.AsType[*meter.CapError](err); halted {
				break
			}
			if err := errors.Join(err, receipt.Err); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			size := random.IntN(8000)
			body = strings.TrimSuffix(body, "]}") + fmt.Sprintf(`,{"role":"assistant","content":"ok"},{"role":"user","content":"%s."}]}`, strings.Repeat("x", size))
		}
		r, err := l.Find(t.Context(), id)
		testenv.Must(t, err)
		server.Requests() // Orders the provider's writes before the read below.
		if p.billed > int64(r.Cost)*1e6 || r.Cost > limit {
			t.Fatalf("seed %d: the provider billed %d, the ledger has %d, and the cap is %d", seed, p.billed/1e6, r.Cost, limit)
		}
	}
	if t.Logf("%d calls", calls); calls < 500 {
		t.Errorf("only %d calls were made, which shows little", calls)
	}
}
