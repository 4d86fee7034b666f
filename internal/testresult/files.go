package testresult

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"pawl/internal/disk"
)

// reader reads the result files of one run of a gate, within the limits that apply to all of them together.
type reader struct {
	config Config
	tree   *os.Root
	// prefixes has each spelling of the checkout's path, with a final slash.
	prefixes []string
	// began is the file system's time just before the gate ran.
	began time.Time
	// size, files and tests count what has been read.
	size         int64
	files, tests int
}

// read calls parse with the content of a regular file.
func (r *reader) read(root *os.Root, name string, parse func(io.Reader) error) error {
	file, err := disk.OpenRegular(root.OpenFile, name, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	r.size += info.Size()
	r.files++
	switch {
	case info.Size() > maxFileSize:
		return errTooLarge("the file is", maxFileSize)
	case r.size > maxTotalSize:
		return errTooLarge("the gate's result files together are", maxTotalSize)
	case r.files > maxFiles:
		return errTooMany("result files", maxFiles)
	}
	// A process that the gate has left behind could still be writing.
	if err := parse(io.LimitReader(file, info.Size())); err != nil {
		return err
	}
	if r.tests > maxTests {
		return errTooMany("tests", maxTests)
	}
	return nil
}

// isFresh reports whether the gate has written a file of the checkout. The time of modification alone is not enough,
// because an earlier run could have set it to the future.
func (r *reader) isFresh(name string) bool {
	file, err := r.tree.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	var stat unix.Stat_t
	return unix.Fstat(int(file.Fd()), &stat) == nil &&
		time.Unix(stat.Ctim.Unix()).After(r.began) && time.Unix(stat.Mtim.Unix()).After(r.began)
}

// eachLine calls handle with each line, without its line ending. The line is valid only during the call.
func (r *reader) eachLine(input io.Reader, handle func(line []byte) error) error {
	scanner := bufio.NewScanner(input)
	scanner.Buffer(make([]byte, 64<<10), maxLineSize)
	for r.tests <= maxTests && scanner.Scan() {
		if err := handle(scanner.Bytes()); err != nil {
			return err
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return errTooLarge("a line is", maxLineSize)
	}
	return scanner.Err()
}

// runDir is the directory in which one invocation of a runner has left its results.
type runDir struct {
	*reader
	scratch *os.Root
	name    string
}

// lines calls handle with each line of a file. A file that does not exist has no lines.
func (d runDir) lines(name string, handle func(line []byte) error) error {
	err := d.read(d.scratch, path.Join(d.name, name), func(input io.Reader) error { return d.eachLine(input, handle) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// value returns the content of a small file without its final newline, or "" if the file cannot be read.
func (d runDir) value(name string) string {
	content, err := disk.ReadFile(d.scratch.OpenFile, path.Join(d.name, name), maxOutputSize)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(string(content), "\n")
}

// exit returns the exit code that a wrapper has recorded for its runner. ended is false if the wrapper was killed.
func (d runDir) exit() (code int, ended bool) {
	code, err := strconv.Atoi(d.value("exit"))
	return code, err == nil
}

// openDir opens a directory. The final dot makes the call fail on a named pipe, where it would otherwise block.
func openDir(name string) (*os.Root, error) { return os.OpenRoot(name + "/.") }

// readDir returns the entries of a directory, sorted by name. It never blocks on a named pipe.
func readDir(root *os.Root, name string) ([]fs.DirEntry, error) {
	dir, err := root.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}
