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

// shellFolder matches the start of a path that a shell would expand to the home or the temporary folder.
var shellFolder = regexp.MustCompile(`^(~|\$(HOME|TMPDIR)|\$\{(HOME|TMPDIR)\})(/|$)`)

// The scripts get the path in a variable, so that it stays text.
const (
	// listScript lists a folder, or exits with isRegular for a regular file that opens.
	// Landlock does not affect `test -r`.
	listScript = `if [ -d "$path" ]; then ls -Ap -- "$path/"
elif [ -f "$path" ] && (: < "$path") 2>/dev/null; then exit 64
elif [ -e "$path" ]; then echo "it is not a regular file that commands can read"; exit 1
else echo "there is no such file, or commands cannot see it"; exit 1; fi`
	isRegular = 64
	catScript = `cat < "$path"`
)

// readOutside reads a path that is, or leads, outside the checkout. A command does the reading, so that the sandbox
// alone decides what can be read.
func (s *Set) readOutside(ctx context.Context, in readInput) (string, error) {
	if strings.ContainsRune(in.Path, 0) {
		return "", errors.New("the path holds a NUL byte")
	}
	listing := text.NewClipper(s.limit)
	switch exit, err := s.runOnPath(ctx, listScript, in.Path, listing); {
	case err != nil:
		return "", err
	case exit.OK():
		return listing.String(), nil
	case exit.Code != isRegular:
		return "", fmt.Errorf("%s: %s", in.Path, text.Line(listing.String(), 200))
	}

	content, sink := io.Pipe()
	ran := make(chan error, 1)
	go func() {
		exit, err := s.runOnPath(ctx, catScript, in.Path, sink)
		if !exit.OK() {
			// The reader must not take the part that arrived for the whole file.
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
	folder := shellFolder.FindString(path)
	script = fmt.Sprintf("path=\"%s$PAWL_READ_PATH\"\n%s", strings.Replace(folder, "~", "$HOME", 1), script)
	exit, err := s.workspace.Run(ctx, sandbox.Command{
		Script: script, Env: []string{"PAWL_READ_PATH=" + path[len(folder):]}, Timeout: defaultTimeout, Stdout: stdout,
	})
	return exit, Fatal(err)
}
