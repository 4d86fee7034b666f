package tool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"pawl/internal/sandbox"
	"pawl/internal/text"
)

// shellDirPrefix matches the start of a path that a shell would expand to the home or the temporary directory.
var shellDirPrefix = regexp.MustCompile(`^(~|\$(HOME|TMPDIR)|\$\{(HOME|TMPDIR)\})(/|$)`)

// The scripts get the path in a variable, so that the shell does not interpret it.
const (
	// listScript lists a directory, or exits with exitRegularFile for a regular file that can be opened.
	// It tries to open the file because Landlock does not affect `test -r`.
	listScript = `if [ -d "$path" ]; then ls -Ap -- "$path/"
elif [ -f "$path" ] && (: < "$path") 2>/dev/null; then exit 64
elif [ -e "$path" ]; then echo "it is not a regular file that commands can read"; exit 1
else echo "there is no such file, or commands cannot see it"; exit 1; fi`
	exitRegularFile = 64
	catScript       = `cat < "$path"`
)

// readOutside reads a path that is outside the checkout, or that links to outside it. A command does the reading, so
// that only the sandbox decides what can be read.
func (s *Set) readOutside(ctx context.Context, in readInput) (string, error) {
	if strings.ContainsRune(in.Path, 0) {
		return "", errors.New("the path contains a NUL byte")
	}
	listing := text.NewHeadTailBuffer(s.limit)
	switch exit, err := s.runOnPath(ctx, listScript, in.Path, listing); {
	case err != nil:
		return "", err
	case exit.OK():
		return listing.String(), nil
	case exit.Code != exitRegularFile:
		return "", fmt.Errorf("%s: %s", in.Path, text.FirstLine(listing.String(), 200))
	}

	content, sink := io.Pipe()
	ran := make(chan error, 1)
	go func() {
		exit, err := s.runOnPath(ctx, catScript, in.Path, sink)
		if !exit.OK() {
			// The reader must not mistake the part that arrived for the complete file.
			sink.CloseWithError(fmt.Errorf("%s: the command that reads it %s", in.Path, exit))
		}
		_ = sink.Close() // Closing a pipe cannot fail.
		ran <- err
	}()
	page, err := readLines(ctx, content, in, s.limit)
	_, _ = io.Copy(io.Discard, content) // The command must be able to finish.
	if fatal := <-ran; fatal != nil {
		return "", fatal
	}
	return page, err
}

// runOnPath runs a script with a path in $path.
func (s *Set) runOnPath(ctx context.Context, script, path string, stdout io.Writer) (sandbox.Exit, error) {
	prefix := shellDirPrefix.FindString(path)
	exit, err := s.workspace.Run(ctx, sandbox.Command{
		Script:  fmt.Sprintf("path=\"%s$PAWL_READ_PATH\"\n%s", strings.Replace(prefix, "~", "$HOME", 1), script),
		Env:     []string{"PAWL_READ_PATH=" + path[len(prefix):]},
		Timeout: defaultTimeout,
		Stdout:  stdout,
	})
	return exit, Fatal(err)
}
