package cli

import (
	"bytes"
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pawl/internal/testenv"
)

func TestASlowReaderGetsTheCompleteResultAndBoundedProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		s := newSpool(writer)
		for range 3 * maxBacklog >> 10 {
			_, _ = lossy{s}.Write(bytes.Repeat([]byte("p"), 1<<10))
		}
		result := strings.Repeat("r", 2*maxBacklog)
		_, _ = io.WriteString(s, result)
		read := make(chan []byte)
		go func() {
			time.Sleep(time.Hour)
			all, _ := io.ReadAll(reader)
			read <- all
		}()
		testenv.Must(t, s.wait(t.Context(), 0))
		writer.Close()
		progress, complete := strings.CutSuffix(string(<-read), result)
		if !complete || len(progress) > maxBacklog+2<<10 || strings.Count(progress, "dropped") != 1 {
			t.Errorf("complete result: %t, after %d bytes of progress", complete, len(progress))
		}
	})
}

func TestASignalEndsTheWaitForAReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		defer reader.Close()
		s := newSpool(writer)
		_, _ = io.WriteString(s, "result")
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if err := s.wait(ctx, 0); err == nil || ctx.Err() == nil {
			t.Errorf("got %v, with the context at %v", err, ctx.Err())
		}
	})
}
