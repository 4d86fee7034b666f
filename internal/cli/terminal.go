package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"reflect"
	"strings"
	"syscall"

	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// A terminal is a command's output. Results go to out, and progress and errors go to err.
type terminal struct {
	out *stream
	err *stream
	// json is the value of --json.
	json bool

	// outSpool buffers out after detach. It is nil until then.
	outSpool *spool
	// errSpool buffers err after detach. It is outSpool if both streams write to the same file.
	errSpool *spool
}

func newTerminal(stdout, stderr io.Writer, environ []string) *terminal {
	env := toolchain.ParseEnv(environ)
	return &terminal{out: newStream(stdout, env), err: newStream(stderr, env)}
}

// print writes value as JSON if the user asked for JSON. Otherwise it calls printText.
func (t *terminal) print(value any, printText func()) error {
	if t.json {
		return t.printJSON(value)
	}
	printText()
	return nil
}

func (t *terminal) printJSON(value any) error {
	encoder := json.NewEncoder(t.out.w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func (t *terminal) printError(message string) {
	t.err.line(t.err.paint(bad, text.Program+": ") + text.StripControl(strings.TrimSpace(message)))
}

// logger returns the logger for a long-running command. Both of its formats escape control characters.
func (t *terminal) logger() *slog.Logger {
	if t.json {
		return slog.New(slog.NewJSONHandler(t.err.w, nil))
	}
	return slog.New(slog.NewTextHandler(t.err.w, nil))
}

// detach makes the rest of the command independent of its terminal and its readers. Every command that carries out
// runs calls it. The others keep the usual behavior, and end when their terminal or their reader goes away.
func (t *terminal) detach() {
	if t.outSpool != nil {
		return
	}
	// The signals are caught, not ignored, because commands in the sandbox would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
	t.outSpool = newSpool(t.out.w)
	t.errSpool = newSpool(t.err.w)
	if sameDestination(t.out.w, t.err.w) {
		t.errSpool = t.outSpool // One queue keeps the lines in order.
	}
	t.out.w = t.outSpool
	t.err.w = lossy{t.errSpool}
}

// flush waits for the output of a detached command, and returns an error if the result could not be written.
// It is not an error if the reader has gone away, because the ledger has the result.
func (t *terminal) flush(ctx context.Context) error {
	if t.outSpool == nil {
		return nil
	}
	// The reader of the result may be a pager, so only a signal ends the wait for it.
	err := t.outSpool.wait(ctx, 0)
	if errors.Is(err, syscall.EPIPE) || t.out.isTTY && errors.Is(err, syscall.EIO) {
		err = nil
	}
	if err != nil && ctx.Err() == nil {
		t.printError("the result was not printed, but " + text.Command("runs") + " has it: " + err.Error())
	}
	if t.errSpool != t.outSpool {
		_ = t.errSpool.wait(ctx, readerTimeout) // Progress is optional.
	}
	return err
}

// sameDestination reports whether two writers are the same value, or write to the same file.
func sameDestination(a, b io.Writer) bool {
	if reflect.ValueOf(a).Comparable() && a == b {
		return true
	}
	stat := func(w io.Writer) (info os.FileInfo) {
		if file, ok := w.(*os.File); ok {
			info, _ = file.Stat() // If Stat fails, the file counts as different from every other file.
		}
		return info
	}
	return os.SameFile(stat(a), stat(b))
}
