package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"pawl/internal/diagnosis"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/text"
	"pawl/internal/tool"
)

// A narrator prints a run's events as labelled lines. The events may be live, or come from the ledger.
type narrator struct {
	out *stream
	// verbose adds the text of prompts, replies and tool results.
	verbose bool
	// stepsOnly leaves out every event except the model's replies.
	stepsOnly bool

	// spec is the spec of the latest admission.
	spec run.Spec
	// admitted is true from a run's admission until its end.
	admitted bool
	// settingsShown is true if the settings were printed at admission. A new run prints them after its scan instead.
	settingsShown bool
	// queued is true from the time that a run is queued until it is admitted again.
	queued bool
	// lastEnding is the latest ending among the events.
	lastEnding run.Ended
	// lastCalls holds the tool calls of each task's latest reply.
	lastCalls map[string][]run.ToolCall
	// lastDay is the day of the latest step.
	lastDay string
	// taskPrefix identifies the subtask of the current event. It is empty for the main task.
	taskPrefix string
}

// replay narrates a recorded run.
func (n *narrator) replay(record runlog.Record) {
	if record.Pruned {
		n.say("run", string(record.ID)+" is past its retention, so only its summary is kept")
	}
	state := run.Run{ID: record.ID}
	for _, event := range record.Events {
		state.Apply(event)
		n.narrate(state, event)
	}
}

// narrate prints one event. The run r is the state after that event.
func (n *narrator) narrate(r run.Run, event run.Event) {
	n.taskPrefix = ""
	if event.IsSubtask() {
		n.taskPrefix = run.TaskLabel(event.Task) + ": "
	}
	if _, isStep := event.Data.(run.Replied); n.stepsOnly && !isStep {
		return
	}

	switch data := event.Data.(type) {
	case run.Planned:
		n.planned(data)
	case run.TaskOpened:
		title := text.FirstLine(data.Text, 100)
		n.say("task", title)
		n.detail("", strings.TrimPrefix(data.Text, title))
	case run.TaskClosed:
		line := n.taskPrefix + data.Ending.String() + ": " + text.FirstLine(data.Detail, 200)
		n.out.labelled(outcomeStyle(data.Outcome), "task", strings.TrimSuffix(line, ": "))
	case run.Rebased:
		if data.Conflicts != nil {
			n.say("merge", "it conflicts with other tasks in "+text.List(data.Conflicts))
		}
	case run.AttemptOpened:
		n.out.labelled(faint, "attempt", fmt.Sprintf("%d starts, with %s", event.Attempt(), data.WorkerName()))
	case run.AttemptClosed:
		line := fmt.Sprintf("%d is %s: %s", event.Attempt(), data.Ending, text.FirstLine(data.Detail, 200))
		n.out.labelled(outcomeStyle(data.Outcome), "attempt", strings.TrimSuffix(line, ": "))
	case run.Admitted:
		n.admit(r, data.Spec)
	case run.Scanned:
		n.detail("scan", data.Findings)
		if !n.settingsShown {
			n.settings()
		}
	case run.Ended:
		n.lastEnding = data
		n.admitted = false
	case run.TaskScored:
		n.scored(r, data)
	case run.ChildEnded:
		if r.Kind == run.KindBench {
			break
		}
		line := fmt.Sprintf("%s is %s: %s", data.ID, data.Ending, cmp.Or(data.Detail, data.URL, data.Title))
		n.out.labelled(outcomeStyle(data.Outcome), "child", line)
	case run.Enqueued:
		n.say("queued", "it starts when the server has a free place, and is not paused")
		n.queued = true
	case run.Resumed:
		if !n.queued || n.lastEnding.Outcome != "" {
			n.resumed(r)
		}
	case run.Rewound:
		n.say("rewound", fmt.Sprintf("to step %d of run %s, which paid for the steps so far", data.Step, data.From))
	case run.Intervened:
		line := string(data.Action) + ": " + strings.TrimSpace(data.Text+" "+data.Commit.Short())
		n.out.labelled(caution, "user", strings.TrimSuffix(line, ": "))
	case run.SandboxChosen:
		n.sandboxChosen(data)
	case run.SetupStarted:
		n.say("setup", fmt.Sprintf("%s (in the %s checkout)", data.Run, data.Checkout))
	case run.Prepared:
		for _, gate := range data.Gates {
			n.say("base", gate.Name+" is "+string(gate.Base)+diagnosis.Counts(gate))
			n.detail("", gate.Output)
		}
	case run.Judged:
		n.say("eval", data.Name+": "+text.FirstLine(data.Verdict.String(), 200))
	case run.Applied:
		if len(data.Included)+len(data.Omitted) == 0 { // The merge of a target has no parts.
			break
		}
		n.say("apply", fmt.Sprintf("%d made, %d left out", len(data.Included), len(data.Omitted)))
		n.detail("", strings.Join(data.Included, "\n"))
	case run.RoundStarted:
		if data.Program != "" || event.Round > 1 {
			n.say(fmt.Sprint("round ", event.Round), cmp.Or(data.Program, "a fresh context takes over"))
		}
	case run.PromptAdded:
		n.detail("prompt", data.Text)
	case run.CallFailed:
		n.callFailed(data)
	case run.Replied:
		n.replied(r, event, data)
	case run.StepFinished:
		for _, result := range tool.ForDisplay(n.lastCalls[event.Task], data.Results) {
			n.detail("  result", result.Output)
		}
	case run.Verified:
		for _, gate := range data.Gates {
			n.say("verify", gate.Name+" "+gate.Summary()+diagnosis.Counts(gate))
		}
	case run.Proved:
		if data.Blocks() { // Any other proof leads the run's result.
			n.say("prove", data.Headline())
		}
	case run.StageStarted:
		if data.Stage == run.StageAdmit {
			n.admitted = false
		}
		if data.Stage == run.StageRepair && !data.Restarted {
			n.out.labelled(caution, "repair", n.taskPrefix+"the agent gets one more try")
		}
	case run.Noted:
		n.out.labelled(caution, "note", n.taskPrefix+data.Text)
	}
}

// say prints an ordinary line about the current task.
func (n *narrator) say(label, content string) { n.out.labelled(faint, label, n.taskPrefix+content) }

// detail prints content only if the narrator is verbose. It shortens long content.
func (n *narrator) detail(label, content string) {
	content = strings.TrimSpace(content)
	if n.verbose && content != "" {
		n.say(label, text.TruncateMiddle(content, 1200))
	}
}

func (n *narrator) admit(r run.Run, spec run.Spec) {
	previous := n.spec
	n.spec = spec
	base := fmt.Sprintf("%s (%s)", spec.Base.Name, spec.Base.Commit.Short())
	wasQueued := n.queued
	n.queued = false
	if wasQueued && n.admitted {
		return
	}
	if n.admitted {
		// A run in progress is admitted again only at another level, from another commit or with a kept worker.
		if previous.Level != spec.Level {
			n.say("level", string(spec.Level))
		} else if previous.OtherWorker() == spec.OtherWorker() {
			n.say("from", base)
		}
		return
	}

	n.admitted = true
	level := "at " + spec.Level
	if spec.Kind == run.KindLoop && spec.Level.Writes() {
		level = "at up to " + cmp.Or(spec.DeclaredLevel, spec.Level)
	}
	what := strings.TrimSpace(string(spec.Kind) + " " + spec.Loop)
	if spec.Kind == run.KindBench {
		n.say("run", strings.TrimSpace(string(r.ID)+" "+spec.Prompt))
	} else {
		n.say("run", strings.TrimSpace(fmt.Sprintf("%s %s %s, from %s", r.ID, what, level, base)))
	}
	n.settingsShown = r.Steps > 0 || r.Resumes > 0 || r.Kind == run.KindCalibrate || r.Kind == run.KindBench
	if n.settingsShown {
		n.settings()
	} else {
		n.detail("task", spec.Prompt)
	}
}

func (n *narrator) resumed(r run.Run) {
	n.admitted = false
	line := "with " + r.Spend() + " spent"
	if n.lastEnding.Outcome != "" {
		line += fmt.Sprintf(" after it was %s: %s", n.lastEnding.Ending, n.lastEnding.Detail)
	}
	n.say("resumed", strings.TrimSpace(line))
}

// planned prints every task of a plan with its commands, because the user may be asked to approve them.
func (n *narrator) planned(plan run.Planned) {
	n.say("plan", text.Count(len(plan.Tasks), "task"))
	for _, item := range plan.Tasks {
		task := text.FirstLine(item.Task, 100)
		if n.spec.ReviewPlan || n.verbose {
			task = item.Task
		}
		lines := []string{indent(item.ID+": ", "  ", task)}
		if item.Gate != "" {
			lines = append(lines, "  gate: "+item.Gate)
		}
		for _, question := range item.Evals {
			lines = append(lines, "  eval: "+question)
		}
		n.out.labelled(faint, "", strings.Join(lines, "\n"))
	}
}

// settings prints who will be paid, and the limits, tools and checks of the run. It comes before anything is spent.
func (n *narrator) settings() {
	if b := n.spec.Benchmark; b != nil {
		n.benchmark(*b)
		return
	}
	n.billing()
	n.ladder()
	for _, server := range n.spec.MCP {
		where := cmp.Or(server.Run, server.URL, "as you defined it")
		n.say("mcp", fmt.Sprintf("%s (%s): %s", server.Name, where, text.List(server.Tools)))
	}
	for _, sidecar := range n.spec.Sidecars {
		n.say("sidecar", sidecar.Name+": "+sidecar.Run)
	}
	for _, gate := range n.spec.Gates {
		if gate.Name == gate.Run {
			n.say("gate", gate.Command())
		} else {
			n.say("gate", gate.Name+": "+cmp.Or(gate.Command(), "written in Go"))
		}
	}
	for _, eval := range n.spec.Evals {
		n.say("eval", fmt.Sprintf("%s: %s (judged by %s)", eval.Name, text.FirstLine(eval.Question, 200), eval.Model))
	}
}

// billing prints the run's agent, models and limits.
func (n *narrator) billing() {
	spec := n.spec
	program := cmp.Or(spec.Agent.Command, spec.Agent.CLI)
	if spec.Agent.Name != "" && !spec.Agent.Unmetered {
		n.say("agent", program+", through the gateway")
	}
	switch {
	case spec.Agent.Unmetered:
		n.out.labelled(caution, "agent",
			program+", unmetered: it runs on its own login, which it and its commands can read")
		n.say("limits", fmt.Sprintf("%s, %s, %s a day, and no cap in dollars", text.Duration(spec.Limits.Time),
			text.Count(spec.Limits.Rounds, "round"), text.Count(spec.Agent.RunsPerDay, "run")))
	case spec.Model == "" && spec.Kind == run.KindGoal:
		n.say("limits", describeLimits(spec)) // Only a dry run of a goal can do without a model.
	case spec.Model == "":
		n.say("model", "none, so nothing is spent")
	default:
		n.say("model", spec.Model+": "+spec.Billing)
		if spec.Effort != "" {
			n.say("effort", string(spec.Effort))
		}
		n.say("limits", describeLimits(spec))
	}
	for _, agent := range spec.Subagents {
		if agent.Model != "" && agent.Model != spec.Model {
			n.say("model", agent.Model+" for "+agent.Name+": "+agent.Billing)
		}
	}
}

// describeLimits lists the caps and limits of a metered run.
func describeLimits(spec run.Spec) string {
	var limits []string
	for _, c := range spec.Caps {
		limits = append(limits, c.String())
	}
	limits = append(limits,
		text.Count(spec.Limits.Steps, "step")+" a round",
		text.Count(spec.Limits.Rounds, "round"),
		text.Duration(spec.Limits.Time),
	)
	if spec.Limits.Tokens > 0 {
		limits = append(limits, fmt.Sprint(spec.Limits.Tokens, " tokens"))
	}
	return strings.Join(limits, ", ")
}

func (n *narrator) sandboxChosen(chosen run.SandboxChosen) {
	var network string
	if n.spec.OpenNetwork {
		network = ", with the network open"
	} else if hosts := slices.Concat(n.spec.Hosts, n.spec.Agent.Hosts); hosts != nil {
		network = ", with a proxy to " + strings.Trim(fmt.Sprint(hosts), "[]")
	}
	n.say("sandbox", chosen.Sandbox+network)
	if chosen.Reason != "" {
		n.say("", "because "+chosen.Reason)
	}
	for _, gap := range chosen.Gaps {
		n.say("", "not enforced: "+gap)
	}
}

func (n *narrator) callFailed(failure run.CallFailed) {
	if failure.Wait > 0 {
		wait := failure.Wait.Round(100 * time.Millisecond)
		n.out.labelled(caution, "retry", fmt.Sprintf("in %s: %s", wait, failure.Error))
	} else if n.spec.Agent.Name != "" {
		n.out.labelled(caution, "error", failure.Error)
	}
}

func (n *narrator) replied(r run.Run, event run.Event, reply run.Replied) {
	if n.lastCalls == nil {
		n.lastCalls = map[string][]run.ToolCall{}
	}
	n.lastCalls[event.Task] = reply.Calls
	stop := "reply " + strings.ReplaceAll(string(reply.Stop), "_", " ")
	if reply.Stop == run.StopEndTurn {
		stop = "ends its turn"
	}
	action := cmp.Or(tool.Summary(reply.Calls), stop)
	if reply.Model != "" {
		action = reply.Model + ": " + action
	}
	line := fmt.Sprintf("%s [%s]", action, spendAndCap(r))
	if n.verbose {
		line += " at " + n.clock(event.At)
	}
	n.say(fmt.Sprint("step ", r.Steps+r.InheritedSteps), line)
	n.detail("  says", reply.Text)
}

// clock formats the time of a step. It gives the day only if that is not the day of the step before.
func (n *narrator) clock(at time.Time) string {
	day := at.Local().Format(time.DateOnly)
	if day == n.lastDay {
		return at.Local().Format(time.TimeOnly)
	}
	n.lastDay = day
	return at.Local().Format(time.DateTime)
}
