package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"
)

// goCrash matches what the Go runtime prints when a program crashes. It then exits with 2, as Pawl does for bad usage.
var goCrash = regexp.MustCompile(`(?m)^(panic: |fatal error: |goroutine \d+ .*\[.*\]:$)`)

// exits runs a program against the queued replies, and checks its exit code.
func (w *world) exits(ts *testscript.TestScript, _ bool, args []string) {
	w.play(ts, false, nil)
	err := ts.Exec(args[1], args[2:]...)
	w.result = ts.ReadFile("stdout")
	w.printed = w.result + ts.ReadFile("stderr")
	if id := gjson.Get(w.result, "id").Str; id != "" {
		ts.Setenv("RUN", id)
		ts.Setenv("BRANCH", gjson.Get(w.result, "branch").Str)
	}
	ts.Check(checkExit(err, ts.ReadFile("stderr"), args[0]))
	if strings.Contains(strings.Join(args, " "), "--json") && !json.Valid([]byte(w.result)) {
		ts.Fatalf("standard output is not one JSON value")
	}
}

// advised runs a command that the last one has advised, as a user would paste it into a shell.
func (w *world) advised(ts *testscript.TestScript, _ bool, args []string) {
	line := regexp.MustCompile(`(?m)^(?:next)? +(\S.*?) +# .*` + args[1]).FindStringSubmatch(w.printed)
	if line == nil {
		ts.Fatalf("no command is advised to %q in:\n%s", args[1], w.printed)
	}
	command := line[1]
	for _, filled := range args[2:] {
		placeholder, value, _ := strings.Cut(filled, "=")
		command = strings.Replace(command, placeholder, value, 1)
	}
	if strings.HasPrefix(command, "pawl ") && !strings.Contains(command, "|") {
		command += " --json"
	}
	ts.Logf("%s", command)
	w.exits(ts, false, []string{args[0], "sh", "-c", command})
}

func checkExit(runErr error, stderr, want string) error {
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](runErr); ok {
		code = exit.ExitCode()
	} else if runErr != nil {
		return fmt.Errorf("the program did not start: %w", runErr)
	}
	switch {
	case code == 2 && goCrash.MatchString(stderr):
		return errors.New("the program crashed")
	case strconv.Itoa(code) != want:
		return fmt.Errorf("exit code %d, want %s", code, want)
	default:
		return nil
	}
}

func match(negated bool, what, got, pattern string) error {
	if regexp.MustCompile("(?m)"+pattern).MatchString(got) == negated {
		return fmt.Errorf("%s: match for %#q is %t in:\n%s", what, pattern, negated, got)
	}
	return nil
}

func (w *world) json(ts *testscript.TestScript, negated bool, args []string) {
	var errs []error
	for _, check := range args {
		errs = append(errs, checkJSON(w.result, check, negated))
	}
	ts.Check(errors.Join(errs...))
}

// checkJSON applies a check such as "steps=2" to a document. A missing field fails every check, negated or not,
// so that a misspelled path cannot pass. "PATH?" checks only that the field exists.
func checkJSON(document, check string, negated bool) error {
	at := strings.IndexAny(check, "=~<>")
	if path, ok := strings.CutSuffix(check, "?"); ok && at < 0 {
		if got := gjson.Get(document, path); got.Exists() == negated {
			return fmt.Errorf("%s is %t: the value is %s", check, negated, got.Raw)
		}
		return nil
	} else if at < 0 {
		return fmt.Errorf("%s is not a check", check)
	}
	path, operator, want := check[:at], check[at], check[at+1:]
	got := gjson.Get(document, path)
	if !got.Exists() {
		return fmt.Errorf("%s: there is no such field", check)
	}
	holds := got.String() == want
	switch operator {
	case '~':
		return match(negated, path, got.String(), want)
	case '<', '>':
		bound, err := strconv.ParseFloat(want, 64)
		if err != nil || got.Type != gjson.Number {
			return fmt.Errorf("%s does not compare two numbers: the value is %s", check, got.Raw)
		}
		holds = operator == '<' && got.Num < bound || operator == '>' && got.Num > bound
	}
	if holds == negated {
		return fmt.Errorf("%s is %t: the value is %s", check, negated, got.Raw)
	}
	return nil
}

func TestJSONChecksCannotPassByAccident(t *testing.T) {
	const document = `{"steps": 2, "cost": null, "title": "text"}`
	for check, ok := range map[string]bool{
		"steps=2": true, "steps<3": true, "steps>1": true, "title~^t": true, "!title~x$": true, "!step?": true,
		"steps=3": false, "steps<x": false, "cost<1": false, "title<1": false, "!titel~x": false, "!steps?": false,
	} {
		check, negated := strings.CutPrefix(check, "!")
		if err := checkJSON(document, check, negated); (err == nil) != ok {
			t.Errorf("%s, negated = %t: got %v", check, negated, err)
		}
	}
}

func TestExitChecksCannotPassByAccident(t *testing.T) {
	exit2 := exec.Command("sh", "-c", "exit 2").Run()
	if err := checkExit(exit2, "pawl: unknown flag", "2"); err != nil {
		t.Errorf("bad usage: %v", err)
	}
	if checkExit(exit2, "panic: nil map\n\ngoroutine 1 [running]:\n", "2") == nil {
		t.Error("a panic passes as bad usage")
	}
	if checkExit(exec.Command("/no/such/program").Run(), "", "0") == nil {
		t.Error("a program that did not start passes")
	}
}

// keep sets a variable to a field of the last JSON.
func (w *world) keep(ts *testscript.TestScript, _ bool, args []string) {
	field := gjson.Get(w.result, args[1])
	if !field.Exists() {
		ts.Fatalf("there is no field %s in %s", args[1], w.result)
	}
	ts.Setenv(args[0], field.String())
}
