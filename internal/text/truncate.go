package text

import (
	"fmt"
	"strings"
)

// TruncationMark marks where output has been shortened. Redaction looks for it to find the remains of a secret that was cut.
const TruncationMark = "[…]"

// HeadTailBuffer is a writer that keeps the start and the end of its input, in bounded memory.
type HeadTailBuffer struct {
	half       int
	head, tail []byte
	total      int64
}

// NewHeadTailBuffer returns a writer that keeps about limit bytes.
func NewHeadTailBuffer(limit int) *HeadTailBuffer { return &HeadTailBuffer{half: limit / 2} }

func (c *HeadTailBuffer) Write(p []byte) (int, error) {
	c.total += int64(len(p))
	n := min(len(p), c.half-len(c.head))
	c.head = append(c.head, p[:n]...)
	c.tail = append(c.tail, p[max(n, len(p)-c.half):]...)
	if len(c.tail) > 2*c.half {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-c.half:]...)
	}
	return len(p), nil
}

// String returns what was kept as valid UTF-8, with a line in the middle that says how much was left out.
func (c *HeadTailBuffer) String() string {
	tail := c.tail[max(0, len(c.tail)-c.half):]
	gap := ""
	if missing := c.total - int64(len(c.head)+len(tail)); missing > 0 {
		gap = fmt.Sprintf("\n[… %d bytes left out …]\n", missing)
	}
	return strings.ToValidUTF8(string(c.head)+gap+string(tail), "\uFFFD")
}

// Truncated reports whether anything was left out.
func (c *HeadTailBuffer) Truncated() bool { return c.total > 2*int64(c.half) }

// TruncateMiddle shortens s to about limit bytes by leaving out its middle.
func TruncateMiddle(s string, limit int) string {
	c := NewHeadTailBuffer(limit)
	_, _ = c.Write([]byte(s)) // This writer cannot fail.
	return c.String()
}
