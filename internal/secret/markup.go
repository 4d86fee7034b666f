package secret

import "strings"

// zeroWidthSpace is what Pawl puts into text for a forge to keep it from mentioning anyone.
const zeroWidthSpace = "\u200b"

// redactMarkedUp replaces the secrets that are interrupted by markup, which a reader of the text would not see.
func (k Known) redactMarkedUp(text string) string {
	shown := withoutMarkup(text)
	if len(shown) == len(text) {
		return text
	}
	for _, secret := range k {
		if secret = withoutMarkup(secret); len(secret) >= shortestPart && strings.Contains(shown, secret) {
			text = replaceShown(text, shown, secret)
			shown = withoutMarkup(text)
		}
	}
	return text
}

// markupAt returns the length of the markup with which text starts: a backslash, a space of no width, or a terminal's
// control sequence.
func markupAt(text string) int {
	switch {
	case text[0] == '\\':
		return 1
	case text[0] == zeroWidthSpace[0] && strings.HasPrefix(text, zeroWidthSpace):
		return len(zeroWidthSpace)
	case text[0] == '\x1b' && strings.HasPrefix(text, "\x1b["):
		parameters := len(text) - len(strings.TrimLeft(text[2:], "0123456789;:?"))
		return min(parameters+1, len(text))
	default:
		return 0
	}
}

func withoutMarkup(text string) string {
	if !strings.Contains(text, `\`) && !strings.Contains(text, "\x1b") && !strings.Contains(text, zeroWidthSpace) {
		return text
	}
	shown := make([]byte, 0, len(text))
	for text != "" {
		n := markupAt(text)
		if n == 0 {
			shown, n = append(shown, text[0]), 1
		}
		text = text[n:]
	}
	return string(shown)
}

// replaceShown replaces each part of text that shows as a secret. shown is text without its markup.
func replaceShown(text, shown, secret string) string {
	// take cuts from the start of text what shows as n bytes.
	take := func(n int) (taken string) {
		end := 0
		for n > 0 {
			markup := markupAt(text[end:])
			if end += markup; markup == 0 {
				end, n = end+1, n-1
			}
		}
		taken, text = text[:end], text[end:]
		return taken
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(shown, secret)
		if !found {
			return out.String() + text
		}
		out.WriteString(take(len(before)) + Mark)
		take(len(secret))
		shown = after
	}
}
