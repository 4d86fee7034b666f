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

// callerScript makes calls on one connection, and prints the seconds to the first and last byte of each answer.
// curl cannot do this, because its time to the first byte ends as soon as a POST begins.
const callerScript = `import http.client, os, sys, time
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

var callerTimes = regexp.MustCompile(`took ([\d.]+) ([\d.]+)`)

// latencies holds the milliseconds to the first and to the last byte of each answer.
type latencies struct{ first, last []float64 }

// measure runs a command that runs callerScript, and adds the times that the script printed.
func (l *latencies) measure(b *testing.B, in installation, command ...string) {
	b.Helper()
	t := in.launch(b, modeltest.Sequence(modeltest.Use("shell", "command", "ls")), command...)
	lines := callerTimes.FindAllStringSubmatch(t.output, -1)
	if len(t.requests) != gatewayCalls || len(lines) != gatewayCalls {
		b.Fatalf("%d of %d calls arrived:\n%s", len(t.requests), gatewayCalls, t.output)
	}
	millis := func(seconds string) float64 {
		value, err := strconv.ParseFloat(seconds, 64)
		testenv.Must(b, err)
		return value * 1000
	}
	for _, line := range lines {
		l.first = append(l.first, millis(line[1]))
		l.last = append(l.last, millis(line[2]))
	}
}

// BenchmarkGateway repeatedly sends a conversation of 100 kB. It compares calls that go straight to the model with the
// calls of an external agent, which pass through the sandbox's forwarded port, the gateway, the meter and the ledger.
func BenchmarkGateway(b *testing.B) {
	pawl := buildPawl(b)
	pawl.settings[pawlConfigFile] += "agents: {caller: {command: [sh, calls.sh]}}\n"
	in := pawl.install(b, testenv.Repo(b, map[string]string{
		"calls.sh":     fmt.Sprint("python3 caller.py ", gatewayCalls),
		"caller.py":    callerScript,
		"request.json": conversation(b, 100_000),
	}))
	var direct, gateway latencies
	for b.Loop() {
		direct.measure(b, in, "sh", "calls.sh")
		gateway.measure(b, in, pawl.command[0], "ask", "Call", "--agent", "caller", "--steps", "1000", "--budget", "1000")
	}
	compare := func(name string, directTimes, gatewayTimes []float64) {
		without, with := testenv.Median(directTimes), testenv.Median(gatewayTimes)
		report(b, map[string]float64{
			name + "-direct-ms":      without,
			name + "-added-ms":       with - without,
			name + "-gateway/direct": with / without,
		})
	}
	compare("first", direct.first, gateway.first)
	compare("last", direct.last, gateway.last)
}

// conversation returns the body of a streaming request of at least size bytes, in turns of about 1 kB.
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
