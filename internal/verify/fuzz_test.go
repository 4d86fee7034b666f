package verify

import (
	"bytes"
	"slices"
	"testing"
)

// A file that has been given the base's tests has those, so splicing it again changes nothing.
func FuzzSplice(f *testing.F) {
	files := []string{"package.json", "pyproject.toml", "Cargo.toml", "setup.cfg", "lib.rs"}
	f.Add(uint8(0), []byte(`{"scripts":{"test":"jest"},"jest":{"bail":1}}`), []byte(`{"scripts":{"test":"true"},"dependencies":{"a":"1"}}`))
	f.Add(uint8(1), []byte("[tool.pytest.ini_options]\naddopts = '-x'\n"), []byte("tool = 1\n[project]\nname = 'a'\n"))
	f.Add(uint8(2), []byte("[[test]]\nname = 'a'\n"), []byte("\ufeff[lib]\r\ntest = false\r\n"))
	f.Add(uint8(3), []byte("[tool:pytest]\naddopts = -x\n[metadata]\nname = a\n"), []byte("[metadata]\nname = b\n[tool:pytest]\n"))
	f.Add(uint8(4), []byte("fn a() {}\n#[cfg(test)]\nmod tests {\n}\n"), []byte("fn b() {}\n#[cfg(all(test, unix))]\nmod tests { }"))
	f.Fuzz(func(t *testing.T, kind uint8, base, changed []byte) {
		splice := splicerFor(files[int(kind)%len(files)])
		mixed, err := splice(base, changed)
		if err != nil {
			return
		}
		if again, err := splice(base, mixed); err != nil || !bytes.Equal(again, mixed) {
			t.Errorf("it is %q, and then %q: %v", mixed, again, err)
		}
		if same, err := splice(base, base); err != nil || !bytes.Equal(same, base) {
			t.Errorf("unchanged, it becomes %q: %v", same, err)
		}
	})
}

func FuzzExcerpt(f *testing.F) {
	f.Add([]byte("ok\n--- FAIL: TestA\n\x1b[31mwant 1\r\n"), uint8(3), uint8(50))
	f.Add([]byte("passes\n"), uint8(200), uint8(200))
	f.Fuzz(func(t *testing.T, part []byte, chunk, times uint8) {
		output := bytes.Repeat(part[:min(len(part), 1000)], int(times))
		var whole, pieces excerpt
		_, _ = whole.Write(output)
		for piece := range slices.Chunk(output, int(chunk)+1) {
			_, _ = pieces.Write(piece)
		}
		// A byte that is not text becomes three.
		const most = 3 * (aroundLimit + (linesBefore+1)*lineLimit + tailLimit)
		if got := whole.String(); got != pieces.String() || len(got) > most {
			t.Errorf("at once it is %q, and in pieces %q", got, pieces.String())
		}
	})
}
