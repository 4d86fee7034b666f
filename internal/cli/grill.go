package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/app"
	"pawl/internal/home"
	"pawl/internal/intervention"
	"pawl/internal/job"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/tool"
)

func (in *invocation) grillCommand() *cobra.Command {
	var (
		req    = job.Request{Kind: run.KindInterview}
		resume string
	)
	cmd := &cobra.Command{
		Use:   "grill TEXT",
		Short: "Be interviewed about a goal, and get a spec for it",
		Long: "The agent reads the repository, and asks for one decision at a time. An empty line takes its recommendation.\n" +
			"Once you confirm the spec, Pawl runs its gates, says which already pass, and saves it under .pawl/goals/.\n" +
			"Answers can be piped, a line for each. When they run out, the interview waits.",
		Example: "  pawl grill \"add rate limiting to the API\"\n  pawl grill --resume k3x7",
		Args:    arguments(0, 1),
	}
	in.addOverrides(cmd, &req.Overrides)
	cmd.Flags().Lookup("agent").Hidden = true // Only the built-in one holds interviews.
	cmd.Flags().StringVar(&resume, "resume", "", "go on with the interview `RUN`")
	completeFlag(cmd, "resume", in.runs(query.OpenInterview))
	cmd.RunE = in.action(func(ctx context.Context, session *home.Session, args []string) error {
		if req.Text = strings.Join(args, ""); (resume == "") == (len(args) == 0) {
			return errors.New("say what you want, in quotes, or else name an interview with --resume")
		}
		a := in.newApp(session)
		i := interview{invocation: in, app: a, answers: lines(cmd.InOrStdin()), req: req}
		return in.conclude(ctx, a, func() (run.Run, run.Spec, error) {
			result, err := i.hold(ctx, run.ID(resume))
			return result, run.Spec{}, err
		})
	})
	return cmd
}

// lines reads beside the caller, who can so be interrupted while it waits for one.
func lines(r io.Reader) <-chan string {
	read := make(chan string)
	go func() {
		defer close(read)
		for reader := bufio.NewReader(r); ; {
			line, err := reader.ReadString('\n')
			if line != "" {
				read <- strings.TrimSpace(strings.TrimPrefix(line, "\uFEFF"))
			}
			if err != nil {
				return
			}
		}
	}()
	return read
}

// interview is a run that waits again and again, with a person there to answer.
type interview struct {
	*invocation
	app     *app.App
	req     job.Request
	answers <-chan string
}

func (i interview) hold(ctx context.Context, resume run.ID) (r run.Run, err error) {
	if resume == "" {
		r, err = i.sitting(false, func(watch runlog.Watcher) (run.Run, error) { return i.app.Run(ctx, i.req, watch) })
	} else {
		r, err = i.reopen(ctx, resume)
	}
	for err == nil && (r.Ending == run.WaitQuestion || r.Ending == run.WaitApproval) {
		c, answered := i.ask(ctx, r)
		if !answered {
			break
		}
		r, err = i.sitting(true, func(watch runlog.Watcher) (run.Run, error) { return i.app.Continue(ctx, c, watch) })
	}
	return r, err
}

func (i interview) reopen(ctx context.Context, id run.ID) (run.Run, error) {
	switch record, err := query.Record(ctx, i.app.Session.Home, id); {
	case err == nil && record.Kind != run.KindInterview:
		return record.Run, fmt.Errorf("run %s is no interview: `pawl show %[1]s` says how to go on with it", record.ID)
	case err != nil, record.Ending == run.WaitQuestion, record.Ending == run.WaitApproval:
		return record.Run, err
	default:
		return i.sitting(false, func(watch runlog.Watcher) (run.Run, error) {
			return i.app.Continue(ctx, job.Continuation{Run: id, Command: intervention.Resume, Overrides: i.req.Overrides}, watch)
		})
	}
}

// sitting shows the run until it next waits. again leaves out all that was said at the start.
func (i interview) sitting(again bool, start func(runlog.Watcher) (run.Run, error)) (run.Run, error) {
	p := startProgress(i.err)
	defer p.stop()
	p.brief = again
	return start(p.watch)
}

// ask puts what a run waits on to the person.
func (i interview) ask(ctx context.Context, r run.Run) (c job.Continuation, answered bool) {
	c = job.Continuation{Run: r.ID, Command: intervention.Answer, Overrides: i.req.Overrides}
	shown, prompt := r.Question, "Your answer, or Enter for that: "
	if r.Ending == run.WaitApproval {
		shown, prompt = r.Report, "Run these gates in the sandbox, and save the spec? [y]es, [n]o, or say what to change: "
	}
	i.err.line("\n" + i.err.paint(plain, shown))
	for c.Text == "" {
		fmt.Fprint(i.err.w, i.err.paint(caution, prompt))
		select {
		case c.Text, answered = <-i.answers:
		case <-ctx.Done():
			answered = false
		}
		if i.err.line(""); !answered {
			return c, false
		}
		c.Text = cmp.Or(c.Text, tool.Recommended(r.Question))
	}
	if move, ok := map[string]intervention.Command{"y": intervention.Approve, "yes": intervention.Approve, "n": intervention.Reject, "no": intervention.Reject}[strings.ToLower(strings.TrimRight(c.Text, ".!"))]; ok && r.Ending == run.WaitApproval {
		c.Command, c.Text = move, ""
	}
	return c, true
}
