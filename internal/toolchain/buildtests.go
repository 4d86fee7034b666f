package toolchain

import (
	"path"
	"slices"
	"strings"
)

// This file restores the base's tests in a changed build file of CMake or Meson.
//
// Such a file is a program, so its tests cannot be told apart exactly. A statement counts if it mentions tests, or a
// setting that turns assertions off. Whatever else a change does to make a test disappear shows in the test results.

var (
	mentionsTests = compileOnce(`(?i:(^|[^a-z])(unit|c|g|doc)?test(s|ing|suite)?([^a-z]|$))|[a-z]Test|Tests?[A-Z]`)
	// disarmsTests matches the settings and the statements that can change the result of a test without naming it.
	disarmsTests = compileOnce(`(?i)ndebug|\bassert=|\bmain=|CMAKE_BUILD_TYPE|CROSSCOMPILING_EMULATOR` +
		`|^(return|subdir_done|cmake_language)$`)
)

// mixedFile returns the rules for the build files with a name.
func (l buildLanguage) mixedFile(name string) MixedFile {
	return MixedFile{
		Name:       name,
		Splice:     testRestorer{language: l}.splice,
		SpliceTest: testRestorer{language: l, amongTests: true}.splice,
		// A new file may build new tests, which are not there when the base's tests run.
		ReadImplicitly: true,
	}
}

// testRestorer gives a changed build file the base's statements about tests. Those statements keep the changes to the
// product's source files that they list, because a test program often compiles the product's source itself.
type testRestorer struct {
	language buildLanguage
	// amongTests is true for a file in a directory of tests, in which every statement is about tests.
	amongTests bool
}

func (r testRestorer) splice(base, changed []byte) ([]byte, error) {
	from, err := r.language.parse(string(base))
	if err != nil {
		return nil, err
	}
	to, err := r.language.parse(string(changed))
	if err != nil {
		return nil, err
	}
	return []byte(r.restore(from, to, r.amongTests).String()), nil
}

// restore returns a changed block with the tests of the base's block. inTests is true if all of it is about tests.
func (r testRestorer) restore(base, changed block, inTests bool) block {
	originals := pairStatements(base.statements, changed.statements)
	isPresent := make([]bool, len(base.statements))
	for _, i := range originals {
		isPresent[i] = true
	}
	restored := block{end: changed.end}
	// A statement that the change has removed goes back before the first statement that follows it in the base.
	next := 0
	addRemoved := func(before int) {
		for ; next < before; next++ {
			if s := base.statements[next]; !isPresent[next] && (inTests || s.holdsTests()) {
				restored.statements = append(restored.statements, s.onOwnLines())
			}
		}
	}
	for j, s := range changed.statements {
		var original statement
		i, existed := originals[j]
		if existed {
			addRemoved(i)
			original = base.statements[i]
		}
		isTest := inTests || s.isTest() || existed && original.isTest()
		switch {
		case isTest && !existed && !r.onlyAddsSources(s):
			continue
		case s.body != nil:
			var originalBody block
			if existed {
				originalBody = *original.body
			}
			body := r.restore(originalBody, *s.body, isTest)
			s.body = &body
		case isTest && existed:
			s.text = r.restoreStatement(original, s)
		}
		restored.statements = append(restored.statements, s)
	}
	addRemoved(len(base.statements))
	return restored
}

// restoreStatement returns the text of the base's statement, with the product's sources that the changed one lists.
func (r testRestorer) restoreStatement(base, changed statement) string {
	baseSources, baseRest := r.separateSources(base)
	sources, rest := r.separateSources(changed)
	if slices.Equal(baseRest, rest) {
		return changed.text
	}
	added := slices.DeleteFunc(slices.Clone(sources), func(file string) bool { return slices.Contains(baseSources, file) })
	text := base.text
	// Going backward keeps the offsets valid. New sources go before the last file that is listed.
	for i, t := range slices.Backward(base.tokens) {
		if r.isProductSource(t) && !slices.Contains(sources, t.text) {
			end := t.start + len(t.text)
			if i+1 < len(base.tokens) && base.tokens[i+1].text == "," {
				end = base.tokens[i+1].start + 1
			}
			text = text[:t.start] + text[end:]
		}
		if len(added) > 0 && isCFile(t) {
			separator := r.language.separator
			text = text[:t.start] + strings.Join(added, separator) + separator + text[t.start:]
			added = nil
		}
	}
	if !strings.HasPrefix(strings.TrimLeft(text, " \t\r"), "\n") {
		text = "\n" + strings.TrimPrefix(text, "\ufeff")
	}
	return text
}

// separateSources returns the product's source files that a statement lists, and its other tokens except for commas.
func (r testRestorer) separateSources(s statement) (sources, rest []string) {
	for _, t := range s.tokens {
		switch {
		case r.isProductSource(t):
			sources = append(sources, t.text)
		case t.text != ",":
			rest = append(rest, t.text)
		}
	}
	return sources, rest
}

func (r testRestorer) isProductSource(t token) bool {
	file := t.value()
	if !isCFile(t) || mentionsTests().MatchString(file) {
		return false
	}
	isOutside := strings.Contains(file, "../") || strings.HasPrefix(file, "${") && !strings.Contains(file, "_CURRENT_")
	return isOutside || !r.amongTests
}

// onlyAddsSources reports whether a statement only adds the product's source files to one of CMake's targets.
func (r testRestorer) onlyAddsSources(s statement) bool {
	if s.name() != "target_sources" || len(s.arguments()) < 2 {
		return false
	}
	return !slices.ContainsFunc(s.tokens[3:len(s.tokens)-1], func(t token) bool {
		return t.text != "PRIVATE" && t.text != "PUBLIC" && !r.isProductSource(t)
	})
}

func isCFile(t token) bool {
	return slices.Contains(cExtensions, path.Ext(t.value())) && !strings.HasPrefix(t.value(), "-")
}

// isTest reports whether a statement is about tests, together with its whole block if it has one. A condition may hold
// tests among other things, but a loop or a function that holds tests usually builds them too.
func (s statement) isTest() bool {
	switch name := s.name(); {
	case name == "message":
		return false
	case s.body != nil && name != "if" && slices.ContainsFunc(s.body.statements, statement.holdsTests):
		return true
	}
	return slices.ContainsFunc(s.tokens, func(t token) bool {
		return disarmsTests().MatchString(t.text) || s.name() != "project" && mentionsTests().MatchString(t.text)
	})
}

// holdsTests reports whether a statement, or any statement in its block, is about tests.
func (s statement) holdsTests() bool {
	return s.body != nil && slices.ContainsFunc(s.body.statements, statement.holdsTests) ||
		statement{tokens: s.tokens}.isTest()
}

// onOwnLines returns the statement in a form that can stand between any two others.
func (s statement) onOwnLines() statement {
	s.text = "\n" + strings.TrimPrefix(s.text, "\ufeff")
	if s.body == nil {
		s.text += "\n"
	} else {
		s.body = &block{statements: s.body.statements, end: s.body.end + "\n"}
	}
	return s
}

// words returns the statement without its layout and its comments.
func (s statement) words() string {
	words := []string{s.name()}
	for _, t := range s.tokens[1:] {
		words = append(words, t.text)
	}
	return strings.Join(words, "\x00")
}

// subject returns what identifies a statement after its details have changed: the variable that it assigns, or its name
// and first argument.
func (s statement) subject() string {
	if s.body != nil {
		return s.words()
	}
	for _, argument := range s.arguments() {
		if !slices.Contains([]string{"NAME", "APPEND", "TEST", "TARGET"}, argument) {
			return s.name() + "(" + argument
		}
	}
	return s.name()
}

// pairStatements maps the index of each changed statement to the index of the base's statement that it came from.
func pairStatements(base, changed []statement) map[int]int {
	pairs := map[int]int{}
	isPaired := make([]bool, len(base))
	for _, identify := range []func(statement) string{statement.words, statement.subject} {
		unpaired := map[string][]int{}
		for i, s := range base {
			if !isPaired[i] {
				unpaired[identify(s)] = append(unpaired[identify(s)], i)
			}
		}
		for j, s := range changed {
			candidates := unpaired[identify(s)]
			if _, done := pairs[j]; !done && len(candidates) > 0 {
				pairs[j], isPaired[candidates[0]] = candidates[0], true
				unpaired[identify(s)] = candidates[1:]
			}
		}
	}
	return pairs
}
