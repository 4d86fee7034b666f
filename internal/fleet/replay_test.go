package fleet

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"pawl/internal/run"
	"pawl/internal/testenv"
)

var silent = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

// A worker must be able to continue the workflows that an earlier version started,
// so the stored histories are never rewritten.
func TestStoredHistoriesReplay(t *testing.T) {
	files, err := filepath.Glob("testdata/histories/*/*.json")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no history: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimPrefix(file, "testdata/histories/"), func(t *testing.T) {
			data, err := os.ReadFile(file)
			testenv.Must(t, err)
			stored, err := client.HistoryFromJSON(bytes.NewReader(data), client.HistoryJSONOptions{})
			testenv.Must(t, err)
			replayer := worker.NewWorkflowReplayer()
			registerWorkflows(replayer)
			id := stored.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes().GetWorkflowId()
			options := worker.ReplayWorkflowHistoryOptions{OriginalExecution: workflow.Execution{ID: id}}
			testenv.Must(t, replayer.ReplayWorkflowHistoryWithOptions(silent, stored, options))

			// A replay does not compare the inputs and results of activities.
			for _, event := range stored.GetEvents() {
				checkRoundTrip[Item](t, event.GetActivityTaskScheduledEventAttributes().GetInput())
				checkRoundTrip[Status](t, event.GetActivityTaskCompletedEventAttributes().GetResult())
			}
		})
	}
}

// checkRoundTrip fails if T loses or renames a field of the stored payloads.
func checkRoundTrip[T any](t *testing.T, stored *common.Payloads) {
	t.Helper()
	for _, payload := range stored.GetPayloads() {
		var value T
		decoder := json.NewDecoder(bytes.NewReader(payload.GetData()))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&value); err != nil {
			t.Errorf("%s no longer fits %T: %v", payload.GetData(), value, err)
		}
	}
}

// TestRecordHistories takes the workflows through each of their branches on a real server, and stores the histories
// in the new directory under testdata/histories that PAWL_TEST_HISTORIES names.
func TestRecordHistories(t *testing.T) {
	name := os.Getenv("PAWL_TEST_HISTORIES")
	if name == "" {
		t.Skip("only after a change to a workflow: set PAWL_TEST_HISTORIES to the name of a new directory")
	}
	dir := filepath.Join("testdata/histories", name)
	testenv.Must(t, os.Mkdir(dir, 0o755))
	c, err := client.Dial(client.Options{HostPort: testenv.Temporal(t).Address, Logger: silent, Identity: "worker"})
	testenv.Must(t, err)
	defer c.Close()

	states := make(chan Status)
	w := worker.New(c, taskQueue(), worker.Options{})
	registerWorkflows(w)
	w.RegisterActivityWithOptions(func(Item) (Status, error) {
		return <-states, nil
	}, activity.RegisterOptions{Name: processActivityName})
	testenv.Must(t, w.Start())
	defer w.Stop()

	start := func(name string, item Item) {
		options := client.StartWorkflowOptions{ID: name, TaskQueue: taskQueue()}
		_, err := c.ExecuteWorkflow(t.Context(), options, name, item)
		testenv.Must(t, err)
	}
	const url = "https://git.example.com/dev/shop"
	start(slotWorkflowName, Item{URL: url, Loop: "l", Scheduled: true})
	states <- Status{Ending: run.WaitQuestion}
	start(dutyWorkflowName, Item{URL: url, Loop: "l", Duty: "tend"})
	states <- Status{}
	// A run is woken again while a worker has it.
	for range 2 {
		testenv.Must(t, (&Fleet{client: c}).wake(t.Context(), Item{URL: url, Loop: "l", Run: "r", Force: true}))
		time.Sleep(time.Second)
	}
	states <- Status{Ending: run.WaitApproval}
	states <- Status{Ending: run.Success}
	time.Sleep(5 * time.Second) // The list of workflows lags behind them.
	storeHistories(t, c, dir)
}

func storeHistories(t *testing.T, c client.Client, dir string) {
	host, err := os.Hostname()
	testenv.Must(t, err)
	list, err := c.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{})
	testenv.Must(t, err)
	for i, info := range list.GetExecutions() {
		var stored history.History
		id := info.GetExecution()
		events := c.GetWorkflowHistory(t.Context(), id.GetWorkflowId(), id.GetRunId(), false,
			enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for events.HasNext() {
			event, err := events.Next()
			testenv.Must(t, err)
			stored.Events = append(stored.Events, event)
		}
		data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(&stored)
		testenv.Must(t, err)
		data = bytes.ReplaceAll(data, []byte(`"`+host+":"), []byte(`"host:`))
		file := strings.ToLower(fmt.Sprintf("%s-%s-%d.json", info.GetType().GetName(), info.GetStatus(), i))
		testenv.Must(t, os.WriteFile(filepath.Join(dir, file), append(data, '\n'), 0o644))
	}
}
