package tool

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"pawl/internal/text"
)

const (
	// outputDir is in the sandbox's home directory, where commands can search it and checkpoints do not see it.
	outputDir = ".pawl-output"
	// maxOutputs is how many long outputs a task keeps.
	maxOutputs = 8
)

// outputs manages the files that hold the complete text of outputs that were too long for a result.
type outputs struct {
	home string
	// names are relative to home, oldest first.
	names []string
}

// create makes the file for a command's output, and removes the oldest if there are too many.
// The name depends only on the command, so that repeating a command does not look like progress.
func (o *outputs) create(command string) (*os.File, string, error) {
	home, err := os.OpenRoot(o.home)
	if err != nil {
		return nil, "", err
	}
	defer home.Close()
	name := filepath.Join(outputDir, text.Digest(command)[:12]+".txt")
	o.names = append(slices.DeleteFunc(o.names, func(other string) bool { return other == name }), name)
	if len(o.names) > maxOutputs {
		_ = home.Remove(o.names[0]) // A command may have removed it.
		o.names = o.names[1:]
	}
	if err := errors.Join(home.MkdirAll(outputDir, 0o700), home.RemoveAll(name)); err != nil {
		return nil, "", err
	}
	file, err := home.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return file, name, err
}

// remove deletes the files, because they are not redacted. Any file that remains is deleted with the workspace's next
// reset.
func (o *outputs) remove() {
	home, err := os.OpenRoot(o.home)
	if err != nil {
		return
	}
	defer home.Close()
	for _, name := range append(o.names, outputDir) {
		_ = home.Remove(name)
	}
	o.names = nil
}

// capture collects the output of one command. It keeps the start and the end for the result. If that omits anything,
// it also writes the complete output to a file.
type capture struct {
	outputs *outputs
	command string
	buffer  *text.HeadTailBuffer
	// pending is the output that is not in the file yet.
	pending bytes.Buffer
	file    *os.File
	name    string
	err     error
}

// Write never fails: the command should finish even if its output cannot be kept.
func (c *capture) Write(p []byte) (int, error) {
	_, _ = c.buffer.Write(p) // A HeadTailBuffer cannot fail.
	if c.err == nil {
		c.keep(p)
	}
	return len(p), nil
}

func (c *capture) keep(p []byte) {
	c.pending.Write(p)
	if c.file == nil && c.buffer.Truncated() {
		c.file, c.name, c.err = c.outputs.create(c.command)
	}
	if c.file != nil {
		_, c.err = c.pending.WriteTo(c.file)
	}
}

// finish closes the file, and returns the text of the result.
func (c *capture) finish() string {
	if c.file != nil {
		c.err = errors.Join(c.err, c.file.Close())
	}
	switch {
	case c.err != nil:
		return fmt.Sprintf("[the whole output could not be kept: %s]\n%s", text.FirstLine(c.err.Error(), 200), c.buffer)
	case c.file != nil:
		return fmt.Sprintf("[the whole output is in ~/%s]\n%s", c.name, c.buffer)
	default:
		return c.buffer.String()
	}
}
