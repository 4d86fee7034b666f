package external

import (
	"slices"
	"testing"

	"pawl/internal/text"
)

// What is read of a program's output does not depend on the pieces in which it comes.
func FuzzOutput(f *testing.F) {
	f.Add("noise\n{\"type\":\"result\",\"subtype\":\"success\",\"result\":\"Done.\"}\n", uint8(3))
	f.Add("{\n  \"response\": \"Done.\"\n}\n{\"type\":\"turn.completed\"}\n", uint8(0))
	f.Fuzz(func(t *testing.T, stream string, size uint8) {
		for name, adapter := range Adapters {
			read := func(size int) reading {
				o := output{adapter: adapter, wrote: func(bool) {}, all: text.NewClipper(100)}
				for piece := range slices.Chunk([]byte(stream), size) {
					_, _ = o.Write(piece)
				}
				return o.reading
			}
			if whole, inPieces := read(len(stream)+1), read(int(size)+1); whole != inPieces {
				t.Errorf("%s: %+v, and in pieces %+v", name, whole, inPieces)
			}
		}
	})
}
