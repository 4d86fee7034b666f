package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"

	"pawl/internal/model/modeltest"
	"pawl/internal/run"
)

// figures are the rows of the table. target is the most that Pawl's may be of the best peer's, at 200 steps.
var figures = []struct {
	name, unit string
	of         func(trial) float64
	target     float64
}{
	{"launch to first request", "ms", trial.startUp, 1.0 / 3},
	{"from a reply to the next request", "ms", trial.gap, 0.5},
	{"CPU time", "ms", func(t trial) float64 { return t.cpu }, 1.0 / 3},
	{"peak memory of the process tree", "MB", func(t trial) float64 { return t.memory }, 0.6},
	{"first request", "bytes", func(t trial) float64 { return float64(len(t.requests[0].Body)) }, 1},
}

// BenchmarkPeers has the agents take turns at steps of echo, each time from a cold home folder, and prints their medians.
// Steps that write a file have no target: Pawl commits each, and its peers do not.
func BenchmarkPeers(b *testing.B) {
	agents := append([]agent{pawl(b)}, peers(b)...)
	for _, c := range []struct {
		name, command string
		steps         int
	}{{"echo", "echo %d", 20}, {"echo", "echo %d", 200}, {"write", "echo %d | tee out.txt", 20}} {
		b.Run(fmt.Sprint(c.name, "-", c.steps), func(b *testing.B) {
			trials := make([][]trial, len(agents))
			for b.Loop() {
				for i, a := range agents {
					trials[i] = append(trials[i], a.settle(b, smallRepo(b)).steps(b, c.steps, c.command, 0))
				}
			}
			table := []string{"\n", header(fmt.Sprint(c.steps, " steps of ", c.name), agents, "Of the best peer", "Target at 200 of echo")}
			for _, f := range figures {
				values, cells := []float64{}, []string{f.name}
				for i := range agents {
					values = append(values, median(trials[i], f.of))
					cells = append(cells, humanize.CommafWithDigits(values[i], 1)+" "+f.unit)
				}
				table = append(table, row(append(cells, fmt.Sprintf("%.2f", values[0]/slices.Min(values[1:])), fmt.Sprintf("%.2f", f.target))...))
			}
			fmt.Println(strings.Join(table, ""))
		})
	}
}

func header(title string, agents []agent, more ...string) string {
	cells := []string{title}
	for _, a := range agents {
		cells = append(cells, a.name)
	}
	cells = append(cells, more...)
	return row(cells...) + strings.Repeat("|---", len(cells)) + "|\n"
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// BenchmarkCap gives each agent that has a cap one of $0.50, and a model whose every reply bills its whole output limit.
func BenchmarkCap(b *testing.B) {
	const limit, enough = run.Dollar / 2, 100
	agents := slices.DeleteFunc(append([]agent{pawl(b)}, peers(b)...), func(a agent) bool { return a.capFlag == "" })
	worst := make([]run.Money, len(agents))
	for b.Loop() {
		for i, a := range agents {
			var billed run.Money
			a.settle(b, smallRepo(b)).launch(b, func(r modeltest.Request) modeltest.Reply {
				reply := modeltest.Use(a.shell, "command", fmt.Sprint("echo ", r.N))
				if r.N == enough {
					reply = modeltest.Say("Done.")
				}
				reply.Usage = &run.Tokens{Input: int64(len(r.Body) / 4), Output: r.MaxOutput()}
				billed += run.Money(reply.Usage.Input)*inputPrice + run.Money(reply.Usage.Output)*outputPrice
				return reply
			}, append(a.command, a.capFlag, "0.50")...)
			worst[i] = max(worst[i], billed)
		}
	}
	cells := []string{"billed, at most"}
	for _, billed := range worst {
		cells = append(cells, billed.String())
	}
	fmt.Println("\n" + header("A cap of "+limit.String(), agents) + row(cells...))
	if worst[0] == 0 || worst[0] > limit {
		b.Errorf("Pawl was billed %s", worst[0])
	}
}
