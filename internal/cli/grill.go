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
	"pawl/internal/text"
	"pawl/internal/tool"
)

type grillOptions struct {
	request job.Request
	// resume is the ID of the interview to continue, or "" to start a new one.
	resume string
}

func newGrillCommand(env *environment, term *terminal) *cobra.Command {
	opts := grillOptions{request: job.Request{Kind: run.KindInterview}}
	cmd := &cobra.Command{
		Use:   "grill TEXT",
		Short: "Be interviewed about a goal, and get a spec for it",
		Long: `The agent reads the repository, and asks you for one decision at a time. Press
Enter to accept its recommendation. Once you confirm the spec, Pawl runs the
spec's gates, says which already pass, and saves the spec under .pawl/goals/.

You can pipe in the answers, one per line. If they run out, the interview waits
until you resume it.`,
		Example: `  pawl grill "add rate limiting to the API"
  pawl grill --resume k3x7`,
		Args: rangeArgs(0, 1),
	}
	cmd.RunE = env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
		if (opts.resume == "") == (len(args) == 0) {
			return errors.New("give either a goal in quotes, or --resume RUN to continue an interview")
		}
		opts.request.Text = optionalArg(args)
		return runGrill(ctx, env.newApp(session), term, cmd.InOrStdin(), opts)
	})
	addOverrideFlags(cmd, env, &opts.request.Overrides)
	cmd.Flags().Lookup("agent").Hidden = true // Only the built-in agent conducts interviews.
	cmd.Flags().StringVar(&opts.resume, "resume", "", "continue the interview `RUN`")
	completeFlag(cmd, "resume", completeRuns(env, query.OpenInterview))
	return cmd
}

func runGrill(ctx context.Context, a *app.App, term *terminal, stdin io.Reader, opts grillOptions) error {
	term.detach()
	i := interview{app: a, request: opts.request, out: term.err, answers: readLines(stdin)}
	result, err := i.conduct(ctx, run.ID(opts.resume))
	if err != nil {
		return err
	}
	record, err := query.Record(context.WithoutCancel(ctx), a.Session.Home, result.ID)
	if err != nil {
		return err
	}
	return finishRun(ctx, a, term, result, record.Spec())
}

// readLines reads lines in the background, so that the caller can be interrupted while it waits for one.
func readLines(r io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		reader := bufio.NewReader(r)
		for {
			line, err := reader.ReadString('\n')
			if line != "" {
				lines <- strings.TrimSpace(strings.TrimPrefix(line, "\uFEFF"))
			}
			if err != nil {
				return
			}
		}
	}()
	return lines
}

// An interview is a run that repeatedly waits for the user, who is there to answer.
type interview struct {
	app     *app.App
	request job.Request
	// out shows the progress and the questions.
	out     *stream
	answers <-chan string
}

// conduct starts or resumes the interview, and continues it until it ends or the answers run out.
func (i interview) conduct(ctx context.Context, resume run.ID) (run.Run, error) {
	r, err := i.open(ctx, resume)
	if err != nil {
		return r, err
	}
	for waitsForUser(r) {
		answer, ok := i.ask(ctx, r)
		if !ok {
			break
		}
		// The run's header was shown at the start, so only its steps are shown from here on.
		r, err = i.advance(ctx, replyTo(r, answer), &narrator{out: i.out, stepsOnly: true})
		if err != nil {
			return r, err
		}
	}
	return r, nil
}

func waitsForUser(r run.Run) bool {
	return r.Ending == run.WaitQuestion || r.Ending == run.WaitApproval
}

// open brings the interview to its next question. It starts a new interview if id is empty.
func (i interview) open(ctx context.Context, id run.ID) (run.Run, error) {
	if id == "" {
		r, _, err := withProgress(&narrator{out: i.out}, func(watch runlog.Watcher) (run.Run, error) {
			return i.app.Run(ctx, i.request, watch)
		})
		return r, err
	}
	record, err := query.Record(ctx, i.app.Session.Home, id)
	switch {
	case err != nil:
		return run.Run{}, err
	case record.Kind != run.KindInterview:
		return run.Run{}, fmt.Errorf("run %s is not an interview: %s says how to continue it",
			record.ID, text.Command("show "+string(record.ID)))
	case waitsForUser(record.Run):
		return record.Run, nil
	default:
		return i.advance(ctx, job.Continuation{Run: id, Command: intervention.Resume}, &narrator{out: i.out})
	}
}

// advance continues the run until it next waits or ends.
func (i interview) advance(ctx context.Context, c job.Continuation, n *narrator) (run.Run, error) {
	c.Overrides = i.request.Overrides
	r, _, err := withProgress(n, func(watch runlog.Watcher) (run.Run, error) { return i.app.Continue(ctx, c, watch) })
	return r, err
}

// ask shows the question or the spec that a run is waiting on, and reads the answer.
// It reports false if the input ends or the command is interrupted.
func (i interview) ask(ctx context.Context, r run.Run) (answer string, ok bool) {
	subject := r.Question
	prompt := "Your answer, or Enter to accept the recommendation: "
	if r.Ending == run.WaitApproval {
		subject = r.Report
		prompt = "Run these gates in the sandbox, and save the spec? [y]es, [n]o, or say what to change: "
	}
	i.out.line("\n" + i.out.paint(plain, subject))
	for answer == "" {
		fmt.Fprint(i.out.w, i.out.paint(caution, prompt))
		select {
		case answer, ok = <-i.answers:
		case <-ctx.Done():
			ok = false
		}
		i.out.line("")
		if !ok {
			return "", false
		}
		answer = cmp.Or(answer, tool.Recommended(r.Question))
	}
	return answer, true
}

// replyTo turns the user's answer into a continuation. If a spec awaits approval, yes approves it and no rejects it.
func replyTo(r run.Run, answer string) job.Continuation {
	if r.Ending == run.WaitApproval {
		switch strings.ToLower(strings.TrimRight(answer, ".!")) {
		case "y", "yes":
			return job.Continuation{Run: r.ID, Command: intervention.Approve}
		case "n", "no":
			return job.Continuation{Run: r.ID, Command: intervention.Reject}
		}
	}
	return job.Continuation{Run: r.ID, Command: intervention.Answer, Text: answer}
}
