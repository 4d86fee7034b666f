package text

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	source "github.com/yuin/goldmark/text"
)

// gap is a space of no width. People read past it, and no forge's pattern matches across it.
const gap = "\u200b"

var (
	// These act even in code, for one forge or another.
	closing     = regexp.MustCompile(`(?i)\b(clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?|reopen(?:s|ed)?)` + `([*_:\s]+(?:issues?\s+)?[\[(*_]*)(?:([\w./-]*\\?[#!]|GH-|&#?\w+;)(\d)|(https?://\S+/(?:issues|pulls?|work_items|merge_requests)/))`)
	quickAction = regexp.MustCompile(`(?m)^([ \t]*)(/\w+(?:[ \t]|$))`)
	skipCI      = regexp.MustCompile(`(?i)(\[)((?:skip[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip|no ci)\])|(skip)(-checks:)`)
	// These act only in prose: a mention, and what would load or hide something.
	mention = regexp.MustCompile(`(?i)https?://[\w.:/%~+=?-]*/@|(?:^|[^a-z\d])(?:@|&#0*64;|&#x0*40;|&commat;)+`)
	element = regexp.MustCompile(`(<)([a-zA-Z!/?])|(!)(\[)`)
)

func defuseCode(s string) string {
	return quickAction.ReplaceAllString(closing.ReplaceAllString(s, "${1}"+gap+"${2}${3}"+gap+"${4}${5}"), "${1}"+gap+"${2}")
}

// defuseMentions leaves the @ that starts a part of a link's path.
func defuseMentions(s string) string {
	return mention.ReplaceAllStringFunc(s, func(found string) string {
		if strings.Contains(found, "://") {
			return found
		}
		return found + gap
	})
}

// hidden matches what a forge does not show: comments, the definitions of links that serve as such, and characters with no shape.
var hidden = regexp.MustCompile(`(?s:<!--.*?(?:-->|$))|(?m:^ {0,3}\[[^\]]+\]: *(?:#|<>).*)|[\p{Cf}\x{E0000}-\x{E0FFF}]`)

// Visible returns a post without what a person who reads it on a forge would not see.
func Visible(s string) string {
	return strings.TrimSpace(inProse(Plain(s), func(prose string) string { return hidden.ReplaceAllString(prose, "") }))
}

// Defuse keeps a title or a commit message from mentioning anybody, closing an issue, running a forge's command or skipping its CI.
func Defuse(s string) string {
	return skipCI.ReplaceAllString(defuseMentions(defuseCode(Plain(s))), "${1}${3}"+gap+"${2}${4}")
}

// DefuseMarkdown does that for a post, and keeps it from holding HTML or images. Its code keeps each @, so that commands can be copied.
func DefuseMarkdown(s string) string {
	s = Plain(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s))
	// With its HTML gone, what was inside that may be code, or no longer. So the mentions are looked for afterwards.
	s = inProse(defuseCode(s), func(prose string) string { return element.ReplaceAllString(prose, "${1}${3}"+gap+"${2}${4}") })
	return inProse(s, func(prose string) string {
		return defuseMentions(element.ReplaceAllString(prose, "${1}${3}"+gap+"${2}${4}"))
	})
}

// inProse applies a change to all of some Markdown but its code.
func inProse(s string, change func(string) string) string {
	var out strings.Builder
	done := 0
	code := func(start, stop int) {
		// In a table a bar ends a code span, and this parser knows no tables.
		line := s[strings.LastIndexByte(s[:start], '\n')+1:]
		if line, _, _ = strings.Cut(line, "\n"); start >= done && (!strings.Contains(line, "|") || !strings.Contains(line, "`")) {
			out.WriteString(change(s[done:start]) + s[start:stop])
			done = stop
		}
	}
	_ = ast.Walk(parse(s), func(node ast.Node, entering bool) (ast.WalkStatus, error) { // No step fails.
		if span, ok := node.(*ast.Text); ok && entering && node.Parent().Kind() == ast.KindCodeSpan {
			code(span.Segment.Start, span.Segment.Stop)
		} else if block, ok := node.(*ast.FencedCodeBlock); ok && entering && block.Lines().Len() > 0 {
			code(block.Lines().At(0).Start, block.Lines().At(block.Lines().Len()-1).Stop)
		}
		return ast.WalkContinue, nil
	})
	return out.String() + change(s[done:])
}

func parse(s string) ast.Node { return goldmark.DefaultParser().Parse(source.NewReader([]byte(s))) }

var fenceLine = regexp.MustCompile("(?m)^ {0,3}(`{3,}|~{3,})")

// Trim cuts Markdown to about limit characters, says so if it did, and closes a code block that is left open.
func Trim(s string, limit int) string {
	notice := ""
	if s = strings.TrimSpace(s); utf8.RuneCountInString(s) > limit {
		s, notice = string([]rune(s)[:limit]), "\n\n*The rest is cut off.*"
	}
	// A block is open if it takes in what follows.
	if last := parse(s + "\n\nend").LastChild(); last.Kind() == ast.KindFencedCodeBlock {
		fences := fenceLine.FindAllStringSubmatch(s[:min(len(s), last.Lines().At(0).Start)], -1)
		s += "\n" + fences[len(fences)-1][1]
	}
	return s + notice
}
