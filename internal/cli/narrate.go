package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/tool"
)

// narrator turns a run's events into lines, live or from the ledger.
type narrator struct {
	*screen
	// verbose adds what the model and its tools said.
	verbose bool
	spec    run.Spec
	// saidTerms is set for a run that goes on, whose terms are said at once and not after its scan.
	saidTerms bool
	// admitted is set from a run's admission to its end.
	admitted bool
	// ended is the last ending that was told.
	ended run.Ended
	// brief leaves out all but steps and notes.
	brief bool
	// task is put before what is said of a task below the main one.
	task string
}

func (n *narrator) say(label, content string) { n.labelled(faint, label, n.task+content) }

func (n *narrator) detail(label, content string) {
	if n.verbose && strings.TrimSpace(content) != "" {
		n.say(label, text.TruncateMiddle(strings.TrimSpace(content), 1200))
	}
}

func (n *narrator) tell(r run.Run, event run.Event) {
	if n.task = ""; event.IsSubtask() {
		n.task = run.TaskLabel(event.Task) + ": "
	}
	if _, step := event.Data.(run.Replied); n.brief && !step {
		return
	}
	switch f := event.Data.(type) {
	case run.Planned:
		n.planned(f)
	case run.TaskOpened:
		n.say("task", text.FirstLine(f.Text, 100))
		n.detail("", strings.TrimPrefix(f.Text, text.FirstLine(f.Text, 100)))
	case run.TaskClosed:
		n.labelled(outcomeStyle(f.Outcome), "task", strings.TrimSuffix(n.task+f.Ending.String()+": "+text.FirstLine(f.Detail, 200), ": "))
	case run.Admitted:
		// Within one sitting, a run is admitted again only at another level or from another commit.
		if was := n.spec; n.admitted {
			if n.spec = f.Spec; was.Level != f.Spec.Level {
				n.say("level", string(f.Spec.Level))
			} else {
				n.say("from", fmt.Sprintf("%s (%s)", f.Spec.Base.Name, f.Spec.Base.Commit.Short()))
			}
			return
		}
		n.spec, n.admitted = f.Spec, true
		at := "at " + f.Spec.Level
		if f.Spec.Kind == run.KindLoop && f.Spec.Level.Writes() {
			at = "at up to " + cmp.Or(f.Spec.DeclaredLevel, f.Spec.Level)
		}
		n.say("run", strings.TrimSpace(fmt.Sprintf("%s %s %s, from %s (%s)",
			r.ID, strings.TrimSpace(string(f.Spec.Kind)+" "+f.Spec.Loop), at, f.Spec.Base.Name, f.Spec.Base.Commit.Short())))
		if n.saidTerms = r.Steps > 0 || r.Resumes > 0 || r.Kind == run.KindCalibrate; n.saidTerms {
			n.terms()
		} else {
			n.detail("task", f.Spec.Prompt)
		}
	case run.Scanned:
		if n.detail("scan", f.Findings); !n.saidTerms {
			n.terms()
		}
	case run.Ended:
		n.ended, n.admitted = f, false
	case run.Resumed:
		n.admitted = false
		n.say("resumed", strings.TrimSpace(fmt.Sprintf("with %s spent %s", r.Spend(), n.after())))
	case run.Rewound:
		n.say("rewound", fmt.Sprintf("to step %d of run %s, which paid for the steps so far", f.Step, f.From))
	case run.Intervened:
		n.labelled(caution, "person", strings.TrimSuffix(string(f.Action)+": "+strings.TrimSpace(f.Text+" "+f.Commit.Short()), ": "))
	case run.SandboxChosen:
		n.confined(f)
	case run.SetupStarted:
		n.say("setup", fmt.Sprintf("%s (in the %s checkout)", f.Run, f.Checkout))
	case run.Prepared:
		for _, gate := range f.Gates {
			n.say("base", gate.Name+" is "+string(gate.Base))
			n.detail("", gate.Output)
		}
	case run.Judged:
		n.say("eval", f.Name+": "+text.FirstLine(f.Verdict.String(), 200))
	case run.Applied:
		n.say("apply", fmt.Sprintf("%d made, %d left out", len(f.Included), len(f.Omitted)))
		n.detail("", strings.Join(f.Included, "\n"))
	case run.RoundStarted:
		if f.Program != "" {
			n.say(fmt.Sprint("round ", event.Round), f.Program)
		} else if event.Round > 1 {
			n.say(fmt.Sprint("round ", event.Round), "a fresh context takes over")
		}
	case run.PromptAdded:
		n.detail("told", f.Text)
	case run.CallFailed:
		if f.Wait > 0 {
			n.labelled(caution, "retry", fmt.Sprintf("in %s: %s", f.Wait.Round(100*time.Millisecond), f.Error))
		} else if n.spec.Agent.Name != "" {
			n.labelled(caution, "fault", f.Error)
		}
	case run.Replied:
		n.replied(r, f)
	case run.StepFinished:
		for _, result := range f.Results {
			n.detail("  result", result.Output)
		}
	case run.Verified:
		for _, gate := range f.Gates {
			n.say("verify", gate.Name+" "+gate.Summary())
		}
	case run.StageStarted:
		n.admitted = n.admitted && f.Stage != run.StageAdmit
		if f.Stage == run.StageRepair && !f.Restarted {
			n.labelled(caution, "repair", n.task+"the agent gets one more try")
		}
	case run.Noted:
		n.labelled(caution, "note", f.Text)
	}
}

// planned gives a plan whole, with its commands, as a person may be asked to approve it.
func (n *narrator) planned(f run.Planned) {
	n.say("plan", text.Count(len(f.Tasks), "task"))
	for _, item := range f.Tasks {
		lines := []string{item.ID + ": " + text.FirstLine(item.Task, 100)}
		if n.spec.ReviewPlan || n.verbose {
			lines[0] = item.ID + ": " + strings.ReplaceAll(item.Task, "\n", "\n  ")
		}
		if item.Gate != "" {
			lines = append(lines, "  gate: "+item.Gate)
		}
		for _, question := range item.Evals {
			lines = append(lines, "  eval: "+question)
		}
		n.labelled(faint, "", strings.Join(lines, "\n"))
	}
}

// after names the ending that a run was resumed from, if the narrator saw that.
func (n *narrator) after() string {
	if n.ended.Outcome == "" {
		return ""
	}
	return fmt.Sprintf("after it was %s: %s", n.ended.Ending, n.ended.Detail)
}

// terms says, before anything is spent, who is paid and what binds the run.
func (n *narrator) terms() {
	spec := n.spec
	if agent := spec.Agent; agent.Name != "" && !agent.Unmetered {
		n.say("agent", cmp.Or(agent.Command, agent.CLI)+", through the gateway")
	}
	switch agent := spec.Agent; {
	case agent.Unmetered:
		n.labelled(caution, "agent", cmp.Or(agent.Command, agent.CLI)+", unmetered: it runs on its own login, which it and its commands can read")
		n.say("limits", fmt.Sprintf("%s, %s, %s a day, and no cap in dollars", text.Duration(spec.Limits.Time), text.Count(spec.Limits.Rounds, "round"), text.Count(agent.RunsPerDay, "run")))
	case spec.Model == "":
		n.say("model", "none, so nothing is spent")
	default:
		n.say("model", spec.Model+": "+spec.Billing)
		if spec.Effort != "" {
			n.say("effort", string(spec.Effort))
		}
		n.limits()
	}
	for _, agent := range spec.Subagents {
		if agent.Model != "" && agent.Model != spec.Model {
			n.say("model", agent.Model+" for "+agent.Name+": "+agent.Billing)
		}
	}
	for _, server := range spec.MCP {
		n.say("mcp", fmt.Sprintf("%s (%s): %s", server.Name, cmp.Or(server.Run, server.URL, "as you defined it"), text.List(server.Tools)))
	}
	for _, sidecar := range spec.Sidecars {
		n.say("sidecar", sidecar.Name+": "+sidecar.Run)
	}
	for _, gate := range spec.Gates {
		if gate.Name != gate.Run {
			gate.Run = gate.Name + ": " + cmp.Or(gate.Run, "written in Go")
		}
		n.say("gate", gate.Run)
	}
	for _, eval := range spec.Evals {
		n.say("eval", fmt.Sprintf("%s: %s (judged by %s)", eval.Name, text.FirstLine(eval.Question, 200), eval.Model))
	}
}

func (n *narrator) limits() {
	spec := n.spec
	var limits []string
	for _, c := range spec.Caps {
		limits = append(limits, c.String())
	}
	limits = append(limits, text.Count(spec.Limits.Steps, "step")+" a round", text.Count(spec.Limits.Rounds, "round"), text.Duration(spec.Limits.Time))
	if spec.Limits.Tokens > 0 {
		limits = append(limits, fmt.Sprint(spec.Limits.Tokens, " tokens"))
	}
	n.say("limits", strings.Join(limits, ", "))
}

func (n *narrator) confined(f run.SandboxChosen) {
	network := ""
	if n.spec.OpenNetwork {
		network = ", with the network open"
	} else if hosts := slices.Concat(n.spec.Hosts, n.spec.Agent.Hosts); hosts != nil {
		network = ", with a proxy to " + strings.Trim(fmt.Sprint(hosts), "[]")
	}
	n.say("sandbox", f.Sandbox+network)
	if f.Reason != "" {
		n.say("", "because "+f.Reason)
	}
	for _, gap := range f.Gaps {
		n.say("", "not enforced: "+gap)
	}
}

func (n *narrator) replied(r run.Run, f run.Replied) {
	what := "reply " + strings.ReplaceAll(string(f.Stop), "_", " ")
	if f.Stop == run.StopEndTurn {
		what = "ends its turn"
	}
	n.say(fmt.Sprint("step ", r.Steps+r.InheritedSteps), fmt.Sprintf("%s [%s]", strings.TrimPrefix(f.Model+": "+cmp.Or(tool.Summary(f.Calls), what), ": "), ofCap(r)))
	n.detail("  says", f.Text)
}
