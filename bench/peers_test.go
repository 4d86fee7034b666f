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

// figures are the rows of the table that BenchmarkPeers prints.
var figures = []struct {
	name  string
	unit  string
	value func(trial) float64
	// target is the highest acceptable ratio of Pawl's figure to the best peer's, at 200 steps.
	target float64
}{
	{"launch to first request", "ms", trial.startUp, 1.0 / 3},
	{"from a reply to the next request", "ms", trial.medianGap, 0.5},
	{"CPU time", "ms", trial.cpuTime, 1.0 / 3},
	{"peak memory of the process tree", "MB", trial.peakMemory, 0.6},
	{"first request", "bytes", trial.firstRequestSize, 1},
}

// BenchmarkPeers runs the agents in turn, each time with a new home directory, and prints a table of their medians.
// Steps that write a file have no target, because Pawl commits after each of them and its peers do not.
func BenchmarkPeers(b *testing.B) {
	agents := pawlAndPeers(b)
	for _, workload := range []struct {
		name    string
		command string
		steps   int
	}{
		{"echo", echoCommand, 20},
		{"echo", echoCommand, 200},
		{"write", writeCommand, 20},
	} {
		b.Run(fmt.Sprint(workload.name, "-", workload.steps), func(b *testing.B) {
			trials := make([][]trial, len(agents))
			for b.Loop() {
				for i, a := range agents {
					trials[i] = append(trials[i], a.install(b, smallRepo(b)).runSteps(b, workload.steps, workload.command, 0))
				}
			}
			fmt.Println("\n" + comparisonTable(fmt.Sprint(workload.steps, " steps of ", workload.name), agents, trials))
		})
	}
}

// comparisonTable returns a Markdown table of the figures. trials[i] belongs to agents[i], and Pawl is the first agent.
func comparisonTable(title string, agents []agent, trials [][]trial) string {
	var table strings.Builder
	table.WriteString(tableHeader(title, agents, "Of the best peer", "Target at 200 of echo"))
	for _, figure := range figures {
		var values []float64
		cells := []string{figure.name}
		for i := range agents {
			value := median(trials[i], figure.value)
			values = append(values, value)
			cells = append(cells, humanize.CommafWithDigits(value, 1)+" "+figure.unit)
		}
		ratio := values[0] / slices.Min(values[1:])
		cells = append(cells, fmt.Sprintf("%.2f", ratio), fmt.Sprintf("%.2f", figure.target))
		table.WriteString(tableRow(cells))
	}
	return table.String()
}

func tableHeader(title string, agents []agent, moreColumns ...string) string {
	cells := []string{title}
	for _, a := range agents {
		cells = append(cells, a.name)
	}
	cells = append(cells, moreColumns...)
	return tableRow(cells) + strings.Repeat("|---", len(cells)) + "|\n"
}

func tableRow(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// BenchmarkCap prints what each agent that supports a cap is billed under a cap of $0.50, when every reply of the model
// uses the full output limit.
func BenchmarkCap(b *testing.B) {
	const limit, maxCalls = run.Dollar / 2, 100
	agents := slices.DeleteFunc(pawlAndPeers(b), func(a agent) bool { return a.capFlag == "" })
	worst := make([]run.Money, len(agents))
	for b.Loop() {
		for i, a := range agents {
			var billed run.Money
			script := func(r modeltest.Request) modeltest.Reply {
				reply := modeltest.Use(a.shellTool, "command", fmt.Sprintf(echoCommand, r.N))
				if r.N == maxCalls {
					reply = modeltest.Say("Done.")
				}
				reply.Usage = &run.Tokens{Input: int64(len(r.Body) / 4), Output: r.MaxOutput()}
				billed += run.Money(reply.Usage.Input)*inputPrice + run.Money(reply.Usage.Output)*outputPrice
				return reply
			}
			a.install(b, smallRepo(b)).launch(b, script, append(a.command, a.capFlag, "0.50")...)
			worst[i] = max(worst[i], billed)
		}
	}
	cells := []string{"billed, at most"}
	for _, billed := range worst {
		cells = append(cells, billed.String())
	}
	fmt.Println("\n" + tableHeader("A cap of "+limit.String(), agents) + tableRow(cells))
	if worst[0] == 0 || worst[0] > limit {
		b.Errorf("Pawl was billed %s", worst[0])
	}
}
