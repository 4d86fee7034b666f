package text

import (
	"fmt"
	"strings"
)

// TruncationMark marks where output has been shortened.
// Redaction looks for it to find the remains of a secret that was cut.
const TruncationMark = "[…]"

// HeadTailBuffer is a writer that keeps the start and the end of its input, in bounded memory.
type HeadTailBuffer struct {
	half       int
	head, tail []byte
	total      int64
}

// NewHeadTailBuffer returns a writer that keeps about limit bytes.
func NewHeadTailBuffer(limit int) *HeadTailBuffer { return &HeadTailBuffer{half: limit / 2} }

func (b *HeadTailBuffer) Write(p []byte) (int, error) {
	b.total += int64(len(p))
	n := min(len(p), b.half-len(b.head))
	b.head = append(b.head, p[:n]...)
	b.tail = append(b.tail, p[max(n, len(p)-b.half):]...)
	if len(b.tail) > 2*b.half {
		b.tail = append(b.tail[:0], b.tail[len(b.tail)-b.half:]...)
	}
	return len(p), nil
}

// String returns what was kept as valid UTF-8, with a line in the middle that says how much was left out.
func (b *HeadTailBuffer) String() string {
	tail := b.tail[max(0, len(b.tail)-b.half):]
	gap := ""
	if missing := b.total - int64(len(b.head)+len(tail)); missing > 0 {
		gap = fmt.Sprintf("\n[… %d bytes left out …]\n", missing)
	}
	return strings.ToValidUTF8(string(b.head)+gap+string(tail), "\uFFFD")
}

// Truncated reports whether anything was left out.
func (b *HeadTailBuffer) Truncated() bool { return b.total > 2*int64(b.half) }

// TruncateMiddle shortens s to about limit bytes by leaving out its middle.
func TruncateMiddle(s string, limit int) string {
	c := NewHeadTailBuffer(limit)
	_, _ = c.Write([]byte(s)) // This writer cannot fail.
	return c.String()
}
