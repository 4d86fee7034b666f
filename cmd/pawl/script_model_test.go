package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"pawl/internal/model/modeltest"
	"pawl/internal/run"
)

var unscripted = modeltest.Reply{Status: http.StatusTeapot, Body: "the script gave no reply"}

// scriptedModel holds the replies that a script has queued, and checks that the program asked for exactly those.
type scriptedModel struct {
	queued []modeltest.Reply
	// lanes divide the queued replies between conversations that run at the same time.
	lanes       []lane
	repeatsLast bool
	cycling     bool
	playing     playedReplies
}

// lane is a run of queued replies for the requests whose model and first message match a pattern.
type lane struct {
	pattern *regexp.Regexp
	// start is the index of the lane's first reply.
	start int
}

// inLanes returns a script that gives each request the next reply of the first lane that matches and has one left.
func inLanes(lanes []lane, replies []modeltest.Reply) modeltest.Script {
	queues := make([][]modeltest.Reply, len(lanes))
	for i, l := range slices.Backward(lanes) {
		replies, queues[i] = replies[:l.start], replies[l.start:]
	}
	return func(r modeltest.Request) modeltest.Reply {
		for i, l := range lanes {
			if len(queues[i]) > 0 && l.pattern.MatchString(r.Get("model").Str+": "+r.Get("messages.0.content.0.text").Str) {
				reply := queues[i][0]
				queues[i] = queues[i][1:]
				return reply
			}
		}
		return unscripted
	}
}

// lane starts a new lane with the replies that follow.
func (w *world) lane(ts *testscript.TestScript, _ bool, args []string) {
	pattern, err := regexp.Compile(args[0])
	ts.Check(err)
	w.model.lanes = append(w.model.lanes, lane{pattern, len(w.model.queued)})
}

// playedReplies describes the replies that the server is giving.
type playedReplies struct {
	count       int
	repeatsLast bool
	// counted is true once the script has checked the number of requests itself.
	counted bool
}

// check returns an error if the number of requests shows that the script did not test what it seems to.
func (p playedReplies) check(requests int) error {
	switch {
	case requests < p.count && !p.counted:
		return fmt.Errorf("the model gave only %d of %d replies: remove the others, or say `calls %[1]d`", requests, p.count)
	case requests > p.count && p.count > 0 && !p.repeatsLast:
		return fmt.Errorf("the model got %d requests and has %d replies: add some, or say `repeat`", requests, p.count)
	default:
		return nil
	}
}

func (m *scriptedModel) finish(server *modeltest.Server) error {
	if m.queued != nil {
		return errors.New("the script ends with replies that it never played")
	}
	return m.playing.check(len(server.Requests()))
}

func (w *world) reply(ts *testscript.TestScript, _ bool, args []string) {
	var reply modeltest.Reply
	switch lines := strings.NewReplacer(`\n`, "\n"); args[0] {
	case "say":
		reply = modeltest.Say(args[1])
	case "shell":
		reply = modeltest.Shell(args[1])
	case "write":
		reply = modeltest.Use("write", "path", args[1], "content", lines.Replace(args[2]))
	case "edit":
		reply = modeltest.Use("edit", "path", args[1], "old", lines.Replace(args[2]), "new", lines.Replace(args[3]))
	case "ask":
		reply = modeltest.Use("ask_human", "question", args[1])
	case "yes", "no":
		input := fmt.Sprintf(`{"pass": %t, "reason": %q}`, args[0] == "yes", args[1])
		reply.Calls = []modeltest.Call{{Name: "verdict", Input: input}}
	case "call":
		for pair := range slices.Chunk(args[1:], 2) {
			reply.Calls = append(reply.Calls, modeltest.Call{Name: pair[0], Input: pair[1]})
		}
	case "file":
		reply = modeltest.Say(ts.ReadFile(args[1]))
		reply.Usage = &run.Tokens{Input: 10, Output: 10} // The usage does not depend on the file's length.
	case "fix":
		reply = modeltest.Use("edit", "path", "total.sh", "old", "+", "new", "*")
	case "json":
		// The last argument gives all the fields.
	default:
		ts.Fatalf("unknown kind of reply %q", args[0])
	}
	if last := args[len(args)-1]; strings.HasPrefix(last, `{"`) && args[0] != "write" && args[0] != "call" {
		fields := json.NewDecoder(strings.NewReader(last))
		fields.DisallowUnknownFields()
		ts.Check(fields.Decode(&reply))
	}
	w.model.queued = append(w.model.queued, reply)
}

// repeat has the model give the last queued reply to every further request.
func (w *world) repeat(ts *testscript.TestScript, _ bool, _ []string) {
	if w.model.queued == nil {
		ts.Fatalf("there is no reply to repeat")
	}
	w.model.repeatsLast = true
}

// cycle has the model give the queued replies over and over, until it is given others.
func (w *world) cycle(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(w.model.playing.check(len(w.server.Requests())))
	replies := w.model.queued
	w.model = scriptedModel{cycling: true}
	w.server.Play(func(r modeltest.Request) modeltest.Reply { return replies[r.N%len(replies)] })
}

// play hands the queued replies to the model, after checking what became of the earlier ones.
func (w *world) play(ts *testscript.TestScript, _ bool, _ []string) {
	earlier := w.model
	if earlier.cycling && earlier.queued == nil {
		return
	}
	requests, replies := len(w.server.Requests()), earlier.queued
	w.model = scriptedModel{playing: playedReplies{count: len(replies), repeatsLast: earlier.repeatsLast}}
	if !earlier.repeatsLast {
		replies = append(replies, unscripted)
	}
	script := modeltest.Sequence(replies...)
	if earlier.lanes != nil {
		script = inLanes(earlier.lanes, earlier.queued)
	}
	w.server.Play(func(r modeltest.Request) modeltest.Reply {
		reply := script(r)
		if len(reply.Calls) == 1 {
			input := strings.ReplaceAll(reply.Calls[0].Input, "{n}", strconv.Itoa(r.N))
			reply.Calls = []modeltest.Call{{Name: reply.Calls[0].Name, Input: input}}
		}
		return reply
	})
	if err := earlier.playing.check(requests); err != nil {
		ts.Fatalf("in the previous command, %v", err)
	}
}

func (w *world) calls(ts *testscript.TestScript, _ bool, args []string) {
	w.model.playing.counted = true
	if got := len(w.server.Requests()); strconv.Itoa(got) != args[0] {
		ts.Fatalf("the model got %d requests, want %s", got, args[0])
	}
}

func (w *world) request(ts *testscript.TestScript, number string) modeltest.Request {
	n, err := strconv.Atoi(number)
	ts.Check(err)
	requests := w.server.Requests()
	if n > len(requests) {
		ts.Fatalf("the model got only %d requests", len(requests))
	}
	return requests[n-1]
}

func (w *world) sent(ts *testscript.TestScript, negated bool, args []string) {
	ts.Check(match(negated, "request "+args[0], w.request(ts, args[0]).NewText(), args[1]))
}

func (w *world) body(ts *testscript.TestScript, negated bool, args []string) {
	field := w.request(ts, args[0]).Get(args[1])
	if !field.Exists() {
		ts.Fatalf("request %s has no field %s", args[0], args[1])
	}
	ts.Check(match(negated, args[1], field.String(), args[2]))
}

func TestScriptsMustAccountForEveryReply(t *testing.T) {
	for _, test := range []struct {
		played   playedReplies
		requests int
		ok       bool
	}{
		{playedReplies{count: 2}, 2, true},
		{playedReplies{count: 2}, 1, false},
		{playedReplies{count: 2, counted: true}, 1, true},
		{playedReplies{count: 2}, 3, false},
		{playedReplies{count: 2, repeatsLast: true}, 3, true},
		{playedReplies{count: 2, repeatsLast: true}, 1, false},
	} {
		if err := test.played.check(test.requests); (err == nil) != test.ok {
			t.Errorf("%+v with %d requests: got %v", test.played, test.requests, err)
		}
	}
}
