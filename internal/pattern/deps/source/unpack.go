package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode"
)

const (
	// maxUnpacked limits the content of one archive, including the files that are left out.
	maxUnpacked = 200 << 20
	// maxEntries limits the entries of one archive, and separately the directories that their names imply.
	maxEntries = 20_000
	// maxFile is the size of the largest file that is kept.
	maxFile = 10 << 20
)

var (
	errTooLarge    = fmt.Errorf("it is larger than %d MB when unpacked", maxUnpacked>>20)
	errTooMany     = fmt.Errorf("it has more than %d files", maxEntries)
	errNotAnyText  = errors.New("its archive has no text files")
	errNotArchived = errors.New("the registry's answer is not an archive")
)

// unpacker writes the text files of one archive below a root.
type unpacker struct {
	root *os.Root
	// entries and declared count all entries, and the sizes that they state.
	entries  int
	declared uint64
	written  int64
	dirs     map[string]bool
	// top is the deepest directory that has all the files which were written. It is empty before the first.
	top string
}

// unpack writes the text files of a zip file or a gzipped tar file below dir. It returns the directory of the package
// relative to dir, and the number of bytes that it wrote, even if it fails.
func unpack(ctx context.Context, archive []byte, dir string) (top string, size int64, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", 0, err
	}
	defer root.Close()
	u := &unpacker{root: root, dirs: map[string]bool{}}
	if bytes.HasPrefix(archive, []byte("PK")) {
		err = u.readZip(ctx, archive)
	} else {
		err = u.readTar(ctx, archive)
	}
	if err == nil && u.top == "" {
		err = errNotAnyText
	}
	return packageDir(u.top), u.written, err
}

// packageDir returns the part of a common directory that only wraps the package: all up to module@version for Go, and
// otherwise the first name.
func packageDir(common string) string {
	end := max(0, strings.Index(common, "@v"))
	if slash := strings.IndexByte(common[end:], '/'); slash >= 0 {
		return common[:end+slash]
	}
	return common
}

func (u *unpacker) readZip(ctx context.Context, archive []byte) error {
	reader, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return errNotArchived
	}
	// The directory states every size, and the reader enforces them, so nothing is unpacked of too large a file.
	for _, file := range reader.File {
		if err := u.count(file.UncompressedSize64); err != nil {
			return err
		}
	}
	for _, file := range reader.File {
		content, err := file.Open()
		if err != nil {
			return fmt.Errorf("its archive is damaged: %w", err)
		}
		if err := errors.Join(u.add(ctx, file.Name, file.FileInfo(), content), content.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) readTar(ctx context.Context, archive []byte) error {
	uncompressed, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return errNotArchived
	}
	// The sizes of the entries leave out their headers, of which there may be any number.
	reader := tar.NewReader(http.MaxBytesReader(nil, uncompressed, 2*maxUnpacked))
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("its archive is damaged: %w", err)
		}
		if err := u.count(uint64(header.Size)); err != nil {
			return err
		}
		// A hard link has the mode of a regular file.
		if header.Typeflag != tar.TypeReg {
			continue
		}
		if err := u.add(ctx, header.Name, header.FileInfo(), reader); err != nil {
			return err
		}
	}
}

// count returns an error if a further entry of some size exceeds a limit.
func (u *unpacker) count(size uint64) error {
	if u.entries++; u.entries > maxEntries {
		return errTooMany
	}
	if size > maxUnpacked-u.declared {
		return errTooLarge
	}
	u.declared += size
	return nil
}

// add writes an entry if it is a text file.
func (u *unpacker) add(ctx context.Context, name string, info fs.FileInfo, content io.Reader) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !info.Mode().IsRegular() || info.Size() > maxFile || strings.ContainsFunc(name, unicode.IsControl) {
		return nil
	}
	if !filepath.IsLocal(name) {
		return fmt.Errorf("its archive has the path %.100q, which leads out of it", name)
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return fmt.Errorf("its archive is damaged: %w", err)
	}
	if isBinary(data) {
		return nil
	}
	name = path.Clean(name)
	for dir := path.Dir(name); dir != "." && !u.dirs[dir]; dir = path.Dir(dir) {
		if u.dirs[dir] = true; len(u.dirs) > maxEntries {
			return errTooMany
		}
	}
	if err := errors.Join(u.root.MkdirAll(path.Dir(name), 0o700), u.root.WriteFile(name, data, 0o600)); err != nil {
		return fmt.Errorf("its file %.100q cannot be written", name)
	}
	u.written += int64(len(data))
	if u.top == "" {
		u.top = path.Dir(name)
	}
	for u.top != "." && !strings.HasPrefix(name, u.top+"/") {
		u.top = path.Dir(u.top)
	}
	return nil
}

// isBinary reports whether a file has a NUL byte near its start, and no byte order mark of UTF-16.
func isBinary(data []byte) bool {
	isUTF16 := bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || bytes.HasPrefix(data, []byte{0xFE, 0xFF})
	return !isUTF16 && bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0
}
