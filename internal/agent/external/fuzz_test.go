package external

import (
	"slices"
	"testing"

	"pawl/internal/text"
)

// The result of parsing a program's output does not depend on how the output is split into writes.
func FuzzOutput(f *testing.F) {
	f.Add("noise\n{\"type\":\"result\",\"subtype\":\"success\",\"result\":\"Done.\"}\n", uint8(3))
	f.Add("{\n  \"response\": \"Done.\"\n}\n{\"type\":\"turn.completed\"}\n", uint8(0))
	f.Fuzz(func(t *testing.T, stream string, size uint8) {
		for name, adapter := range Adapters {
			parse := func(size int) result {
				o := output{adapter: adapter, onWrite: func(bool) {}, all: text.NewHeadTailBuffer(100)}
				for chunk := range slices.Chunk([]byte(stream), size) {
					_, _ = o.Write(chunk)
				}
				return o.result
			}
			if atOnce, inChunks := parse(len(stream)+1), parse(int(size)+1); atOnce != inChunks {
				t.Errorf("%s: %+v, and in chunks %+v", name, atOnce, inChunks)
			}
		}
	})
}
