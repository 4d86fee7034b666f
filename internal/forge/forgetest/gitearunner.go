package forgetest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/testenv"
)

// giteaRunner takes the place of a runner of Gitea Actions. It runs nothing, and reports what a test tells it to.
type giteaRunner struct {
	uuid, token string
	// tasks maps commits to the IDs of the tasks that the runner has been given.
	tasks map[string]string
}

// callAsRunner calls a method of the runners' service.
func (p giteaUsers) callAsRunner(method string, body object) gjson.Result {
	data, err := json.Marshal(body)
	testenv.Must(p.tb, err)
	url := p.url.String() + "/api/actions/runner.v1.RunnerService/" + method
	request, err := http.NewRequestWithContext(p.tb.Context(), http.MethodPost, url, bytes.NewReader(data))
	testenv.Must(p.tb, err)
	request.Header = http.Header{
		"Content-Type":   {"application/json"},
		"X-Runner-Uuid":  {p.runner.uuid},
		"X-Runner-Token": {p.runner.token},
	}
	response, err := http.DefaultClient.Do(request)
	testenv.Must(p.tb, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		p.tb.Fatalf("%s: %s %s %v", method, response.Status, reply, err)
	}
	return gjson.ParseBytes(reply)
}

func (p giteaUsers) Job(commit, log string) {
	r := p.runner
	if r.uuid == "" {
		token := p.do(Dev, "POST", "/actions/runners/registration-token", nil).Get("token").Str
		registered := p.callAsRunner("Register", object{"name": "test", "token": token, "labels": []string{"test"}})
		*r = giteaRunner{registered.Get("runner.uuid").Str, registered.Get("runner.token").Str, map[string]string{}}
	}
	for deadline := time.Now().Add(time.Minute); r.tasks[commit] == ""; time.Sleep(100 * time.Millisecond) {
		task := p.callAsRunner("FetchTask", object{}).Get("task")
		r.tasks[task.Get("context.sha").Str] = task.Get("id").String()
		if time.Now().After(deadline) {
			p.tb.Fatalf("Gitea has no job for %s", commit)
		}
	}
	now, result := time.Now().UTC(), "RESULT_FAILURE"
	if log == "" {
		log, result = "ok", "RESULT_SUCCESS"
	}
	var rows []object
	for line := range strings.Lines(log) {
		rows = append(rows, object{"time": now, "content": strings.TrimSuffix(line, "\n")})
	}
	p.callAsRunner("UpdateLog", object{"taskId": r.tasks[commit], "rows": rows, "noMore": true})
	p.callAsRunner("UpdateTask", object{"state": object{"id": r.tasks[commit], "result": result, "stoppedAt": now}})
}
