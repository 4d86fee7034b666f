package model

import (
	"regexp"
	"strings"
)

var (
	// leadingThought matches thinking at the start of a text, in the marks that open models put around it. Thinking that
	// never ends takes up the whole text.
	leadingThought = regexp.MustCompile(`(?is)^\s*(?:` +
		`<(?:think|thinking|thought|seed:think)>.*?(?:</(?:think|thinking|thought|seed:think)>|$)|` +
		`\[THINK\].*?(?:\[/THINK\]|$)|` +
		`◁think▷.*?(?:◁/think▷|$)|` +
		`<\|channel\|>analysis<\|message\|>.*?(?:<\|channel\|>final<\|message\|>|$))\s*`)
	// endOfThought matches the tag that ends thinking, unless the text around the tag only mentions it.
	endOfThought = regexp.MustCompile("(?:^|[^ `'\"(])</think>\\s*")
)

// withoutThinking returns the text of a reply without the thinking that precedes it. A server that has no parser for
// the model's thinking leaves it in the text.
func withoutThinking(text string) string {
	// Some chat templates put the opening tag into the prompt, so that only the closing tag is in the reply.
	if at := endOfThought.FindStringIndex(text); at != nil {
		before := text[:at[0]]
		if !strings.Contains(before, "<think>") && strings.Count(before, "```")%2 == 0 {
			text = text[at[1]:]
		}
	}
	for {
		thought := leadingThought.FindString(text)
		if thought == "" {
			return text
		}
		text = text[len(thought):]
	}
}
