package verify

import (
	"bytes"
	"slices"
	"testing"
)

// An excerpt has a bounded size, and does not depend on how the output is split into writes.
func FuzzExcerpt(f *testing.F) {
	f.Add([]byte("ok\n--- FAIL: TestA\n\x1b[31mwant 1\r\n"), uint8(3), uint8(50))
	f.Add([]byte("passes\n"), uint8(200), uint8(200))
	f.Fuzz(func(t *testing.T, part []byte, chunkSize, times uint8) {
		output := bytes.Repeat(part[:min(len(part), 1000)], int(times))
		var atOnce, inChunks excerpt
		_, _ = atOnce.Write(output)
		for chunk := range slices.Chunk(output, int(chunkSize)+1) {
			_, _ = inChunks.Write(chunk)
		}
		// A byte that is not valid UTF-8 becomes three bytes.
		const maxSize = 3 * (maxFailureBytes + (linesBefore+1)*maxLineBytes + maxTailBytes)
		if got := atOnce.String(); got != inChunks.String() || len(got) > maxSize {
			t.Errorf("one write gives %q, and many writes give %q", got, inChunks.String())
		}
	})
}
