package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// BenchmarkRun times the built program against an instant model, with the sandbox, the meter, the
// ledger and checkpoints on. Each figure is a median, and also a ratio to starting `sh -c true` in the same run.
func BenchmarkRun(b *testing.B) {
	program := buildProgram(b)
	for _, c := range []struct {
		name, command string
		steps         int
	}{{"echo-20", "echo %d", 20}, {"echo-200", "echo %d", 200}, {"write-20", "echo %d > out.txt", 20}} {
		b.Run(c.name, func(b *testing.B) { benchmarkRun(b, program, c.command, c.steps) })
	}
}

func buildProgram(b *testing.B) string {
	b.Helper()
	program := filepath.Join(b.TempDir(), "pawl")
	build := exec.CommandContext(b.Context(), "go", "build", "-o", program, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return program
}

// BenchmarkResume compares the time to the next request of a resumed 200-step run with that of a fresh run, both in a kept workspace.
func BenchmarkResume(b *testing.B) {
	const steps = 200
	u := newUser(b, func(r modeltest.Request) modeltest.Reply {
		return modeltest.Shell(fmt.Sprintf("echo %d | tee out.txt; seq 100", r.N))
	}, "")
	u.program = buildProgram(b)
	goal := []string{"goal", "Count", "--gate", "true", "--budget", "1000", "--rounds", "1"}
	id := u.pawl(b, append(goal, "--steps", fmt.Sprint(steps))...).Get("id").Str
	toFirstRequest := func(args ...string) float64 {
		// A refusal of the key ends the run there, and leaves it to be resumed again.
		u.server.Play(modeltest.Sequence(modeltest.Reply{Status: 401}))
		start := time.Now()
		u.pawl(b, args...)
		return ms(u.server.Requests()[0].At.Sub(start))
	}
	var fresh, resumed []float64
	for b.Loop() {
		fresh, resumed = append(fresh, toFirstRequest(goal...)), append(resumed, toFirstRequest("resume", id))
	}
	for unit, value := range map[string]float64{"ns/op": 0, "fresh-ms": median(fresh), "resume-ms": median(resumed), "resume/fresh": median(resumed) / median(fresh)} {
		b.ReportMetric(value, unit)
	}
}

func benchmarkRun(b *testing.B, program, command string, steps int) {
	b.Helper()
	var shell, startUp, perStep, cpu, memory, size []float64
	for b.Loop() {
		// Each run has a cold home folder.
		u := newUser(b, nil, "")
		u.program = program
		cmd := u.command(b.Context(), "goal", "Count", "--gate", "true", "--steps", "1000", "--budget", "1000")
		pid := make(chan int, 1)
		u.server.Play(func(r modeltest.Request) modeltest.Reply {
			if r.N < steps {
				return modeltest.Shell(fmt.Sprintf(command, r.N))
			}
			memory = append(memory, peakMemory(<-pid))
			return modeltest.Say("Done.")
		})
		start := time.Now()
		testenv.Must(b, cmd.Start())
		pid <- cmd.Process.Pid
		_ = cmd.Wait() // A goal that changes nothing fails.
		requests := u.server.Requests()
		if len(requests) != steps+1 {
			b.Fatalf("%d requests", len(requests))
		}
		startUp, size = append(startUp, ms(requests[0].At.Sub(start))), append(size, float64(len(requests[0].Body)))
		cpu = append(cpu, ms(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()))
		for i, r := range requests[1:] {
			perStep = append(perStep, ms(r.At.Sub(requests[i].At)))
		}
		for range 20 {
			start := time.Now()
			testenv.Must(b, exec.CommandContext(b.Context(), "sh", "-c", "true").Run())
			shell = append(shell, ms(time.Since(start)))
		}
	}
	for unit, value := range map[string]float64{
		"ns/op": 0, "first-request-B": median(size), "tree-MB": median(memory), "cpu-ms": median(cpu),
		"start-ms": median(startUp), "start/sh": median(startUp) / median(shell),
		"step-ms": median(perStep), "step/sh": median(perStep) / median(shell),
	} {
		b.ReportMetric(value, unit)
	}
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// peakMemory sums the peak resident size, in MB, of a process and its living descendants.
func peakMemory(pid int) (total float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if _, rest, ok := strings.Cut(string(status), "VmHWM:"); ok {
		kB, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
		total = kB / 1000
	}
	children, _ := exec.Command("pgrep", "-P", strconv.Itoa(pid)).Output()
	for child := range strings.FieldsSeq(string(children)) {
		pid, _ := strconv.Atoi(child)
		total += peakMemory(pid)
	}
	return total
}
