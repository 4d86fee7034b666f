package tool

import (
	"bytes"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const byteOrderMark = "\uFEFF"

// fileEncoding is the encoding that a file's byte order mark declares. The zero value is that of a file without a mark.
type fileEncoding struct {
	hasMark bool
	// utf16 is nil unless the file is in UTF-16.
	utf16 encoding.Encoding
}

// decodeFile returns a file's content without its byte order mark, and whether the file is text that can be written
// back without loss.
func decodeFile(data []byte) (content string, enc fileEncoding, isText bool) {
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}):
		enc.utf16 = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		enc.utf16 = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	decoded := data
	if enc.utf16 != nil {
		decoded, _ = enc.utf16.NewDecoder().Bytes(data) // Invalid input is replaced, which the comparison below notices.
	}
	content, enc.hasMark = strings.CutPrefix(string(decoded), byteOrderMark)
	if isBinary(decoded) || enc.utf16 != nil && enc.encode(content) != string(data) {
		return "", fileEncoding{}, false
	}
	return content, enc, true
}

// encode returns the bytes of a file with some content.
func (e fileEncoding) encode(content string) string {
	if e.hasMark {
		content = byteOrderMark + strings.TrimPrefix(content, byteOrderMark)
	}
	if e.utf16 != nil {
		content, _ = e.utf16.NewEncoder().String(content) // UTF-16 can encode every character.
	}
	return content
}

// withEndingsOf returns content with the line endings of the text that it replaces. A line that the old text has keeps
// its ending, and any other line gets the more common one. Content that mixes endings is returned as it is.
func withEndingsOf(old, content string) string {
	crlf, all := strings.Count(content, "\r\n"), strings.Count(content, "\n")
	if crlf != 0 && crlf != all || !strings.Contains(old, "\n") {
		return content
	}
	usual := "\n"
	if 2*strings.Count(old, "\r\n") > strings.Count(old, "\n") {
		usual = "\r\n"
	}
	// A line may occur several times, and its occurrences are matched in order.
	endings := map[string][]string{}
	for line := range strings.Lines(old) {
		if ending := lineEnding(line); ending != "" {
			body := strings.TrimSuffix(line, ending)
			endings[body] = append(endings[body], ending)
		}
	}
	var out strings.Builder
	for line := range strings.Lines(toLF(content)) {
		body, ended := strings.CutSuffix(line, "\n")
		out.WriteString(body)
		switch known := endings[body]; {
		case !ended:
		case len(known) > 0:
			out.WriteString(known[0])
			endings[body] = known[1:]
		default:
			out.WriteString(usual)
		}
	}
	return out.String()
}
