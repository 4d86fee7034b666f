package checklist

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// taskHeading matches the heading that ralphex and superpowers give a task, and captures the task's name.
	taskHeading = regexp.MustCompile(`(?i)^\s*#+ +((?:task|iteration) \d[\w.]*):`)
	taskMention = regexp.MustCompile(`(?i)\b(?:task|iteration) \d(?:\.?\w)*`)
)

// An item is an entry of the checklist.
type item struct {
	*block
	section *section
	// content is the item's own text, without its box.
	content string
	// details are the blocks after the item that belong to it.
	details []*block
	// isHeading means that the item is a section without a box.
	isHeading bool
}

// A section is a heading and everything below it, up to the next heading of the same or a higher level.
type section struct {
	parent *section
	level  int
	// items and open count the items in the section and in its subsections.
	items, open int
	// blocks is the text that the section's items share.
	blocks []*block
}

// An outline says which part of a checklist each block belongs to.
type outline struct {
	// root has the text that all items share.
	root  *section
	items []*item
}

func newOutline(source string) *outline {
	o := &outline{root: &section{}}
	blocks := withHeadingItems(scan(source))
	details := findDetails(blocks)
	sections := []*section{o.root}
	current := o.root
	for i := 0; i < len(blocks); i++ {
		b := blocks[i]
		for b.level > 0 && current.level >= b.level {
			current = current.parent
		}
		switch b.kind {
		case openItem, doneItem:
			o.addItem(b, current, details[b])
			i += len(details[b])
		case heading:
			current = &section{parent: current, level: b.level, blocks: []*block{b}}
			sections = append(sections, current)
		case prose, code:
			current.blocks = append(current.blocks, b)
		case rule, label:
		}
	}
	// A section's text goes to its parent if no task would get it, or if every task would.
	for _, s := range slices.Backward(sections[1:]) {
		if s.open == 0 || s.items == o.root.items {
			s.parent.blocks, s.blocks = append(s.parent.blocks, s.blocks...), nil
		}
	}
	return o
}

func (o *outline) addItem(b *block, in *section, details []*block) {
	content := b.text[min(max(0, b.contentStart-b.start), len(b.text)):]
	o.items = append(o.items, &item{block: b, section: in, content: content, details: details, isHeading: b.level > 0})
	for s := in; s != nil; s = s.parent {
		s.items++
		if b.kind == openItem {
			s.open++
		}
	}
}

func (b *block) isItem() bool { return b.kind == openItem || b.kind == doneItem }

func (b *block) isProse() bool { return b.kind == prose }

// findDetails returns the blocks that follow each item and belong to it.
//
// All text between two items belongs to the first. Text after a section's last item usually concerns the whole
// section, so the item gets only the kinds of text that other items have: everything if the section has sentences
// between its items, and otherwise at most the text up to the last code block.
func findDetails(blocks []*block) map[*block][]*block {
	details := map[*block][]*block{}
	var itemsHaveDetails, sectionHasSentences bool
	for i, b := range blocks {
		if b.level > 0 {
			sectionHasSentences = false
		}
		if !b.isItem() {
			continue
		}
		end, afterCode := i+1, i+1
		for ; end < len(blocks) && (blocks[end].kind == prose || blocks[end].kind == code); end++ {
			if blocks[end].kind == code {
				afterCode = end + 1
			}
		}
		switch {
		case end == i+1:
		case continuesList(blocks[end:]):
			details[b], itemsHaveDetails = blocks[i+1:end], true
			sectionHasSentences = sectionHasSentences || slices.ContainsFunc(details[b], (*block).isProse)
		case sectionHasSentences:
			details[b] = blocks[i+1 : end]
		case itemsHaveDetails, blocks[i+1].kind == code:
			details[b] = blocks[i+1 : afterCode]
		}
	}
	return details
}

// continuesList reports whether blocks start with another item of the same section.
func continuesList(blocks []*block) bool {
	i := slices.IndexFunc(blocks, func(b *block) bool { return b.kind != rule })
	return i >= 0 && blocks[i].level == 0 && (blocks[i].isItem() || blocks[i].kind == label)
}

// withHeadingItems turns each section that is headed "Task N:" and has no box into an open item, unless an item refers
// to that task. It changes nothing if there is no checklist.
func withHeadingItems(blocks []*block) []*block {
	if !slices.ContainsFunc(blocks, (*block).isItem) {
		return blocks
	}
	listed := map[string]bool{}
	for _, b := range blocks {
		if b.isItem() {
			firstLine, _, _ := strings.Cut(b.text, "\n")
			listed[strings.ToLower(taskMention.FindString(firstLine))] = true
		}
	}
	var result []*block
	for i := 0; i < len(blocks); i++ {
		b := blocks[i]
		result = append(result, b)
		name := taskHeading.FindStringSubmatch(b.text)
		if b.kind != heading || name == nil || listed[strings.ToLower(name[1])] {
			continue
		}
		end := i + 1
		for end < len(blocks) && (blocks[end].kind != heading || blocks[end].level > b.level) {
			end++
		}
		if body := blocks[i:end]; !slices.ContainsFunc(body, (*block).isItem) {
			b.kind, b.text = openItem, strings.TrimLeft(join(body), "# ")
			i = end - 1
		}
	}
	return result
}
