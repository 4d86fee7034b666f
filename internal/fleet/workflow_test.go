package fleet

import (
	"cmp"
	"log/slog"
	"slices"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"pawl/internal/app"
	"pawl/internal/run"
)

// These waits are too long for a real server, so they are on the clock of Temporal's test environment.
func TestARunGoesOnWhenItsQuotaIsBackAndItsPullRequestIsTended(t *testing.T) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	start := env.Now()
	script := []app.TicketState{{Ending: run.WaitQuota, ResumeAt: start.Add(5 * time.Hour)}, {Ending: run.Success, TendAt: start.Add(6 * time.Hour)}, {}}
	var tickets []app.Ticket
	var hours []int
	env.RegisterActivityWithOptions(func(t app.Ticket) (app.TicketState, error) {
		tickets, hours = append(tickets, t), append(hours, int(env.Now().Sub(start).Round(time.Hour).Hours()))
		return script[len(tickets)-1], nil
	}, activity.RegisterOptions{Name: attemptActivity})
	env.RegisterWorkflowWithOptions(tend, workflow.RegisterOptions{Name: tendWorkflow})
	env.ExecuteWorkflow(func(ctx workflow.Context) error {
		_, err := carry(ctx, app.Ticket{URL: "u", Loop: "l", Run: "r"})
		return cmp.Or(err, workflow.Sleep(ctx, 48*time.Hour))
	})
	if err := env.GetWorkflowError(); err != nil || !slices.Equal(hours, []int{0, 5, 6}) || tickets[1] != tickets[0] || !tickets[2].Tends || tickets[2].Run == "" {
		t.Errorf("%+v at hours %d: %v", tickets, hours, err)
	}
}
