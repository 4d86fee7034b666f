package secret

import "strings"

// zeroWidthSpace is the character that Pawl inserts into text for a forge, so that the text mentions no user.
const zeroWidthSpace = "\u200b"

// redactMarkedUp replaces the secrets that are interrupted by markup, which a reader of the text would not see.
func (k Known) redactMarkedUp(text string) string {
	visible := withoutMarkup(text)
	if len(visible) == len(text) {
		return text
	}
	for _, secret := range k {
		secret = withoutMarkup(secret)
		if len(secret) >= minFragment && strings.Contains(visible, secret) {
			text = replaceVisible(text, visible, secret)
			visible = withoutMarkup(text)
		}
	}
	return text
}

// markupLen returns the length of the markup at the start of text, or 0. Markup is a backslash, a zero-width space, or
// a terminal's control sequence.
func markupLen(text string) int {
	// Comparing the first byte before the prefix keeps the common case fast.
	switch {
	case text[0] == '\\':
		return 1
	case text[0] == zeroWidthSpace[0] && strings.HasPrefix(text, zeroWidthSpace):
		return len(zeroWidthSpace)
	case text[0] == '\x1b' && strings.HasPrefix(text, "\x1b["):
		finalByte := len(text) - len(strings.TrimLeft(text[2:], "0123456789;:?"))
		return min(finalByte+1, len(text))
	default:
		return 0
	}
}

func withoutMarkup(text string) string {
	if !strings.Contains(text, `\`) && !strings.Contains(text, "\x1b") && !strings.Contains(text, zeroWidthSpace) {
		return text
	}
	visible := make([]byte, 0, len(text))
	for text != "" {
		if n := markupLen(text); n > 0 {
			text = text[n:]
			continue
		}
		visible = append(visible, text[0])
		text = text[1:]
	}
	return string(visible)
}

// replaceVisible replaces each part of text that a reader sees as the secret. visible is text without its markup.
func replaceVisible(text, visible, secret string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(visible, secret)
		if !found {
			return out.String() + text
		}
		start := skipVisible(text, len(before))
		end := start + skipVisible(text[start:], len(secret))
		out.WriteString(text[:start] + Mark)
		text = text[end:]
		visible = after
	}
}

// skipVisible returns the offset in text just after its first n visible bytes.
func skipVisible(text string, n int) int {
	offset := 0
	for n > 0 {
		if markup := markupLen(text[offset:]); markup > 0 {
			offset += markup
			continue
		}
		offset++
		n--
	}
	return offset
}
