package main

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

func TestEightProcessesNeverExceedTheirSharedCap(t *testing.T) {
	t.Parallel()
	const processes, limit = 8, 3 * run.Dollar
	var billed run.Money
	questions := map[string]bool{}
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		// Every reply bills the maximum, and is slow enough for the calls to overlap.
		reply := modeltest.Shell(fmt.Sprint("echo ", r.N))
		reply.Usage = usageFor(r, r.MaxOutput())
		reply.Delay = 300 * time.Millisecond
		billed += mockCost(reply.Usage)
		questions[r.Get("messages.0").Raw] = true
		return reply
	}, "budget: {day: $3}\n")

	var group sync.WaitGroup
	for i := range processes {
		group.Go(func() {
			if result := u.pawl(t, "ask", fmt.Sprint("Question ", i)); result.Get("reason").Str != "budget" {
				t.Errorf("a run ended as %s", result)
			}
		})
	}
	group.Wait()

	var recorded run.Money
	for _, cost := range u.pawl(t, "runs").Get("#.cost_usd").Array() {
		amount, err := run.ParseMoney(cost.Raw)
		testenv.Must(t, err)
		recorded += amount
	}
	t.Logf("%d calls from %d processes were billed %s of %s", len(u.server.Requests()), len(questions), billed, limit)
	if billed > limit || billed < limit/10*9 || recorded != billed || len(questions) < 2 {
		t.Errorf("%d processes were billed %d, and the ledger has %d, under a cap of %d",
			len(questions), billed, recorded, limit)
	}
}

func TestNineTenthsOfACapCanBeSpent(t *testing.T) {
	t.Parallel()
	const limit = 2 * run.Dollar
	// A call to this model reserves less than 5% of the cap.
	const briefModel = "  mock/brief: {price: {input: 3, output: 15}, max_output: 3000}\n"
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		reply := modeltest.Shell(fmt.Sprint("echo ", r.N))
		reply.Usage = usageFor(r, r.MaxOutput()/2)
		return reply
	}, briefModel)
	result := u.pawl(t, "ask", "Count",
		"--model", "mock/brief", "--budget", limit.String(), "--steps", "20", "--rounds", "50")
	spent, err := run.ParseMoney(result.Get("cost_usd").Raw)
	testenv.Must(t, err)
	t.Logf("%s of %s", spent, limit)
	if result.Get("reason").Str != "budget" || spent < limit/10*9 || spent > limit {
		t.Errorf("the run ended as %s", result)
	}
}
