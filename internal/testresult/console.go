package testresult

import (
	"bytes"
	"sync"

	"pawl/internal/text"
)

// maxConsoleLine is how much of a line of the gate's output is looked at.
const maxConsoleLine = 4 << 10

// console watches a gate's output for the runners that can be started without their wrapper.
type console struct {
	mu    sync.Mutex
	line  []byte
	maven mavenConsole
	ctest ctestConsole
	meson mesonConsole
}

func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for part := range bytes.Lines(p) {
		c.line = append(c.line, part[:min(len(part), maxConsoleLine-len(c.line))]...)
		if part[len(part)-1] != '\n' {
			break
		}
		line := string(bytes.TrimRight(c.line, "\r\n"))
		if bytes.IndexByte(c.line, '\x1b') >= 0 {
			line = text.StripControl(line)
		}
		c.maven.see(line)
		c.ctest.see(line)
		c.meson.see(line)
		c.line = c.line[:0]
	}
	return len(p), nil
}
