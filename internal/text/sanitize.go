package text

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
)

// zeroWidthSpace is invisible to readers, but it keeps a forge from recognizing the text around it.
const zeroWidthSpace = "\u200b"

const invisibleClass = `[\p{Cf}\x{E0000}-\x{E0FFF}]`

// Some forges act on these patterns even inside code.
var (
	// closingReference matches a phrase that closes or reopens an issue, such as "fixes #1".
	closingReference = regexp.MustCompile(
		`(?i)\b(clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?|reopen(?:s|ed)?)` +
			`([*_:\s]+(?:issues?\s+)?[\[(*_]*)` +
			`(?:([\w./-]*\\?[#!]|GH-|&#?\w+;)(\d)|(https?://\S+/(?:issues|pulls?|work_items|merge_requests)/))`)
	// slashCommand matches a command at the start of a line, such as GitLab's "/merge".
	slashCommand = regexp.MustCompile(`(?m)^([ \t]*)(/\w+(?:[ \t]|$))`)
	// skipCI matches an instruction to skip CI, such as "[skip ci]".
	skipCI = regexp.MustCompile(
		`(?i)(\[)((?:skip[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip|no ci)\])|(skip)(-checks:)`)
)

// Forges act on these patterns only outside code.
var (
	// mention matches the @ of a mention, or a URL up to an @ in its path.
	mention = regexp.MustCompile(`(?i)https?://[\w.:/%~+=?-]*/@|(?:^|[^a-z\d])(?:@|&#0*64;|&#x0*40;|&commat;)+`)
	// htmlOrImage matches the start of anything that could load or hide content.
	htmlOrImage = regexp.MustCompile(`(<)([a-zA-Z!/?])|(!)(\[)`)
	// hidden matches what a forge does not show: HTML comments, link definitions that are used as comments, and
	// invisible characters.
	hidden    = regexp.MustCompile(`(?s:<!--.*?(?:-->|$))|(?m:^ {0,3}\[[^\]]+\]: *(?:#|<>).*)|` + invisibleClass)
	invisible = regexp.MustCompile(invisibleClass)
)

// splitPair is the replacement for a pattern with two alternatives of two groups each. It separates the two groups.
const splitPair = "${1}${3}" + zeroWidthSpace + "${2}${4}"

// StripHidden removes from a forge post whatever a reader of the rendered post would not see.
func StripHidden(s string) string {
	strip := func(prose string) string { return hidden.ReplaceAllString(prose, "") }
	return strings.TrimSpace(mapProse(StripControl(s), strip))
}

// StripInvisible removes from plain text the characters that its reader would not see.
func StripInvisible(s string) string { return invisible.ReplaceAllString(StripControl(s), "") }

// SanitizePlainText makes a title or a commit message safe to send to a forge. The result looks the same, but it cannot
// mention anyone, close an issue, run a slash command or skip CI.
func SanitizePlainText(s string) string {
	return skipCI.ReplaceAllString(breakMentions(breakCommands(StripControl(s))), splitPair)
}

// SanitizeMarkdown makes Markdown safe to post on a forge. The result cannot mention anyone, close an issue, run a
// slash command, or contain HTML or images. An @ inside code is left alone, so that commands can be copied.
func SanitizeMarkdown(s string) string {
	s = StripControl(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s))
	s = mapProse(breakCommands(s), breakHTML)
	// Breaking the HTML can change which parts are code, so mentions are handled in a second pass.
	return mapProse(s, func(prose string) string { return breakMentions(breakHTML(prose)) })
}

// breakCommands disables closing references and slash commands.
func breakCommands(s string) string {
	s = closingReference.ReplaceAllString(s, "${1}"+zeroWidthSpace+"${2}${3}"+zeroWidthSpace+"${4}${5}")
	return slashCommand.ReplaceAllString(s, "${1}"+zeroWidthSpace+"${2}")
}

// breakHTML disables HTML and images.
func breakHTML(s string) string { return htmlOrImage.ReplaceAllString(s, splitPair) }

// breakMentions disables mentions. It leaves alone an @ that starts a path element of a URL.
func breakMentions(s string) string {
	return mention.ReplaceAllStringFunc(s, func(found string) string {
		if strings.Contains(found, "://") {
			return found
		}
		return found + zeroWidthSpace
	})
}

// mapProse applies change to the parts of the Markdown in s that are not code.
func mapProse(s string, change func(string) string) string {
	var out strings.Builder
	done := 0
	keepCode := func(start, stop int) {
		// In a table, a "|" ends a code span. This parser does not know tables, so such a line counts as prose.
		line, _, _ := strings.Cut(s[strings.LastIndexByte(s[:start], '\n')+1:], "\n")
		mayBeTableRow := strings.Contains(line, "|") && strings.Contains(line, "`")
		if start >= done && !mayBeTableRow {
			out.WriteString(change(s[done:start]) + s[start:stop])
			done = stop
		}
	}
	// The walk cannot fail, because the callback returns no errors.
	_ = ast.Walk(parse(s), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Text:
			if node.Parent().Kind() == ast.KindCodeSpan {
				keepCode(node.Segment.Start, node.Segment.Stop)
			}
		case *ast.FencedCodeBlock:
			if lines := node.Lines(); lines.Len() > 0 {
				keepCode(lines.At(0).Start, lines.At(lines.Len()-1).Stop)
			}
		}
		return ast.WalkContinue, nil
	})
	return out.String() + change(s[done:])
}
