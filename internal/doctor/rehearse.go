package doctor

import (
	"context"
	"errors"
	"strings"

	"pawl/internal/diagnosis"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/workspace"
)

// rehearse runs setup and the gates on the working tree, as a goal would, and reports what they did.
func rehearse(ctx context.Context, report *Report, h *home.Home, builder job.Builder, opts Options) {
	j, err := builder.Rehearsal(ctx)
	if err != nil {
		report.add("repository", Warning, err.Error())
		return
	}
	if j.Spec.Setup.Run == "" && len(j.Spec.Gates) == 0 {
		return
	}
	r, err := h.Runner(ctx)
	if err != nil {
		report.add("state", Failure, err.Error())
		return
	}
	j.Watch = opts.Watch
	reportRehearsal(report, j.Spec.Gates, r.Rehearse(ctx, j), j.Secrets.Redact)
}

func reportRehearsal(report *Report, gates []run.Gate, rehearsal runner.Rehearsal, redact func(string) string) {
	for _, result := range rehearsal.Gates {
		status, detail := describeGate(result, rehearsal.Advice[result.Name])
		report.extend("gate "+result.Name, status, detail)
	}
	notRun := gates[len(rehearsal.Gates):]
	if rehearsal.Err != nil {
		message := redact(rehearsal.Err.Error())
		failed, setupFailed := errors.AsType[*workspace.SetupError](rehearsal.Err)
		if setupFailed {
			short := *failed
			short.Output = diagnosis.LastLines(redact(failed.Output))
			message = redact(withAdvice(short.Error(), rehearsal.SetupAdvice))
		}
		stop, stopped := errors.AsType[*run.StopError](rehearsal.Err)
		switch {
		case !setupFailed && stopped && stop.Ending == run.ErrorSetup && len(notRun) > 0:
			report.replace("gate "+notRun[0].Name, Failure, message)
			notRun = notRun[1:]
		case stopped && stop.Ending == run.ErrorSandbox:
			report.add("sandbox", Failure, message)
		case setupFailed && failed.What != "setup":
			report.add("sidecars", Failure, message)
		default:
			report.replace("setup", Failure, message)
		}
	}
	for _, gate := range notRun {
		report.extend("gate "+gate.Name, Warning, ": not run")
	}
	for _, note := range rehearsal.Notes {
		report.add("base", Warning, note)
	}
}

// describeGate returns the status of a gate that has run, and the text that follows the gate's command.
func describeGate(result run.GateResult, advice []string) (Status, string) {
	state := ": " + string(result.Base) + diagnosis.Counts(result)
	switch {
	case result.Base == run.Green:
		return OK, state
	case result.Base == run.Flaky:
		return Warning, state + ", since it failed and then passed\n" + diagnosis.Describe(result)
	case result.Passed:
		return Warning, state + ", and its failing tests may go on failing\n" + diagnosis.ListFailed(result)
	}
	state += ", so a loop is skipped and a goal must turn it green\n"
	return Warning, withAdvice(state+diagnosis.Describe(result), advice)
}

// withAdvice returns the description of a failure, followed by each piece of advice as a sentence.
func withAdvice(description string, advice []string) string {
	lines := []string{description}
	for _, sentence := range advice {
		lines = append(lines, strings.ToUpper(sentence[:1])+sentence[1:])
	}
	return strings.Join(lines, "\n")
}
