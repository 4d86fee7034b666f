package cilog

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"pawl/internal/testenv"
)

// repeated reads as a text repeated for ever.
type repeated struct {
	text string
	at   int
}

func (r *repeated) Read(p []byte) (int, error) {
	n := copy(p, r.text[r.at:])
	r.at = (r.at + n) % len(r.text)
	return n, nil
}

func filler(text string, size int64) io.Reader { return io.LimitReader(&repeated{text: text}, size) }

// heapWatcher records the largest heap that it sees while a log is read through it.
type heapWatcher struct {
	io.Reader
	read, peak uint64
}

func (w *heapWatcher) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if w.read += uint64(n); w.read > 10<<20 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		w.read, w.peak = 0, max(w.peak, stats.HeapAlloc)
	}
	return n, err
}

func TestALogOf100MBIsCutInBoundedMemory(t *testing.T) {
	noise := strings.Repeat("2026-01-01T00:00:00.1234567Z compiling one more module of the project\n", 1000)
	log := &heapWatcher{Reader: io.MultiReader(
		filler(noise, 35<<20),
		strings.NewReader("\n2026-01-01T00:00:00.1Z \x1b[31mFAIL\x1b[0m: TestTotal\r\n    got 5, want 6\n"),
		filler(strings.Repeat("x", 1<<16), 30<<20), // This is one line.
		filler(noise, 35<<20),
		strings.NewReader("\nProcess completed with exit code 1.\n"),
	)}
	got, err := Excerpt(log, 3000)
	testenv.Must(t, err)
	if !strings.Contains(got, "\nFAIL: TestTotal\n    got 5, want 6\n") || !strings.HasSuffix(got, "exit code 1.") {
		t.Errorf("the excerpt is:\n%s", got)
	}
	if len(got) > 3200 || log.peak > 20<<20 {
		t.Errorf("the excerpt has %d bytes, and the heap had %d", len(got), log.peak)
	}
}

func TestNoiseDoesNotPushOutTheFailure(t *testing.T) {
	var log strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&log, "go: downloading example.com/%c/errors v%d\nretry %d failed\ntest_error_%c PASSED\n",
			'a'+i%26, i, i, 'a'+i%26)
		if i == 1000 {
			log.WriteString("ValueError: no total\n")
		}
	}
	if got, err := Excerpt(strings.NewReader(log.String()), 3000); !strings.Contains(got, "ValueError: no total") {
		t.Errorf("got %v and the excerpt:\n%s", err, got)
	}
}

func TestNoCredentialIsLeft(t *testing.T) {
	token, keyLine := "ghp_"+"Zq8Rk2Lm9Xv4Tn7Bw1Yc6Hd3Js5Pf0GaEuKi", strings.Repeat("MIIEvQIBADAN", 5)
	for name, c := range map[string]struct{ log, secret string }{
		"a token":            {"error: bad " + token, token[4:14]},
		"across a cut":       {"error " + strings.Repeat("a", maxLine-25) + " " + token, token[4:14]},
		"a variable":         {"DB_PASSWORD=correcthorse", "correcthorse"},
		"a URL":              {"postgres://app:correcthorse@db/app", "correcthorse"},
		"a header":           {"> Authorization: Basic Y29ycmVjdGhvcnNl", "Y29ycmVj"},
		"the end of a key":   {"-----BEGIN " + "PRIVATE KEY-----\n" + strings.Repeat(keyLine+"\n", 90), keyLine[:12]},
		"split by a control": {"error: " + token[:10] + "\x1b[0m" + token[10:], token[12:22]},
	} {
		excerpt, err := Excerpt(strings.NewReader(c.log), 3000)
		testenv.Must(t, err)
		if got, err := Redact(t.Context(), excerpt); err != nil || got == "" || strings.Contains(got, c.secret) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestLooksFlaky(t *testing.T) {
	for excerpt, want := range map[string]bool{
		"npm error code ECONNRESET":                       true,
		"The runner has received a shutdown signal.":      true,
		"plugins: flaky-3.8.1\nAssertionError: 5 != 6":    false,
		"--- FAIL: TestTimeout\n    got 503, want 200 OK": false,
	} {
		if got := LooksFlaky(excerpt); got != want {
			t.Errorf("%q: got %t", excerpt, got)
		}
	}
}
