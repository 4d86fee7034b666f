package bench

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

const gatewayCalls = 100

// caller times its calls on one connection. It is not curl, whose time to the first byte ends when a POST begins.
const caller = `import http.client, os, sys, time
server = http.client.HTTPConnection(os.environ["ANTHROPIC_BASE_URL"].removeprefix("http://"))
body = open("request.json", "rb").read()
for _ in range(int(sys.argv[1])):
    start = time.perf_counter()
    server.request("POST", "/v1/messages", body, {"x-api-key": os.environ["ANTHROPIC_API_KEY"]})
    answer = server.getresponse()
    assert answer.status == 200, answer.read()
    answer.read(1)
    first = time.perf_counter()
    answer.read()
    print("took %f %f" % (first - start, time.perf_counter() - start))
`

// BenchmarkGateway sends a conversation of 100 kB again and again: straight to the model, and
// as an outside agent, through the sandbox's door, the gateway, the meter and the ledger.
func BenchmarkGateway(b *testing.B) {
	a := pawl(b)
	a.settings[".config/pawl/config.yaml"] += "agents: {caller: {command: [sh, calls.sh]}}\n"
	p := a.settle(b, testenv.Repo(b, map[string]string{
		"calls.sh": fmt.Sprint("python3 caller.py ", gatewayCalls), "caller.py": caller, "request.json": conversation(b, 100_000),
	}))
	// call adds the milliseconds to each answer's first byte, and to its last.
	call := func(times *[2][]float64, command ...string) {
		t := p.launch(b, modeltest.Sequence(modeltest.Use("shell", "command", "ls")), command...)
		lines := regexp.MustCompile(`took ([\d.]+) ([\d.]+)`).FindAllStringSubmatch(t.output, -1)
		if len(t.requests) != gatewayCalls || len(lines) != gatewayCalls {
			b.Fatalf("%d of %d calls arrived:\n%s", len(t.requests), gatewayCalls, t.output)
		}
		for _, line := range lines {
			for i, took := range line[1:] {
				seconds, err := strconv.ParseFloat(took, 64)
				testenv.Must(b, err)
				times[i] = append(times[i], seconds*1000)
			}
		}
	}
	var direct, through [2][]float64
	for b.Loop() {
		call(&direct, "sh", "calls.sh")
		call(&through, p.command[0], "ask", "Call", "--agent", "caller", "--steps", "1000", "--budget", "1000")
	}
	for i, name := range []string{"first", "last"} {
		without, with := testenv.Median(direct[i]), testenv.Median(through[i])
		report(b, map[string]float64{name + "-direct-ms": without, name + "-added-ms": with - without, name + "-gateway/direct": with / without})
	}
}

// conversation is a streamed request of at least size bytes, in turns of about 1 kB.
func conversation(b *testing.B, size int) string {
	b.Helper()
	line, err := json.Marshal(strings.Repeat("if err != nil {\n\treturn fmt.Errorf(\"read: %w\", err)\n}\n", 16))
	testenv.Must(b, err)
	turn := func(role string) string {
		return fmt.Sprintf(`{"role":%q,"content":[{"type":"text","text":%s}]}`, role, line)
	}
	messages := turn("user")
	for len(messages) < size {
		messages += "," + turn("assistant") + "," + turn("user")
	}
	return fmt.Sprintf(`{"model":%q,"max_tokens":4096,"stream":true,"messages":[%s]}`, model, messages)
}
