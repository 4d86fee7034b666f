package toolchain

import (
	"errors"
	"slices"
	"strings"

	"pawl/internal/text"
)

// A build script is a program, so no list of settings covers all the ways in which it can turn tests off. This file
// starts from the base's script, and takes over only lines of two forms that cannot do anything else: a line that
// differs in a version number, and the declaration of one dependency.

var (
	// gradleVersion matches a version in quotes, at the end of coordinates, or as the value of a property.
	// The groups are what precedes and follows the version.
	gradleVersion = compileOnce(`(["'][\w.-]+:[\w.-]+:)v?\d[\w.+-]*(["':@])` +
		`|(["'])v?\d+\.\d[\w.+-]*(["'])` +
		`|(^[\w.-]+\s*=\s*)\d+\.\d[\w.+-]*$`)
	// gradleDependency matches a line that only declares one library. The group is the configuration.
	gradleDependency = compileOnce(`^((?:[a-z]\w*)?(?:[iI]mplementation|[aA]pi|(?:[cC]ompile|[rR]untime)(?:Only)?` +
		`|[aA]nnotationProcessor))[ (]+` +
		`(?:(?:platform\()?` + gradleLibrary + `|` + gradleCoordinates + `)` +
		`\){0,2};?(?:\s*//[\w \t.,:-]*)?$`)
	gradleDependenciesBlock = compileOnce(`^dependencies\s*\{\s*$`)

	errNewScript = errors.New("the base has no such script")
)

const (
	// gradleWord matches a string with no code in it, except for the names of variables.
	gradleWord    = `(?:'[\w.:@+-]+'|"(?:[\w.:@+$-]|\$\{[\w.]+\})+")`
	gradleLibrary = `(?:` + gradleWord + `|libs\.[\w.]+|kotlin\("[\w-]+"\))`
	// gradleCoordinates matches a library whose group, name and version are separate arguments.
	gradleCoordinates = `group\s*[:=]\s*` + gradleWord + `(?:,\s*\w+\s*[:=]\s*` + gradleWord + `)+`
)

// gradleScript describes a kind of file that Gradle runs. Adding or deleting such a file can turn tests off too.
func gradleScript(name string) MixedFile {
	return MixedFile{
		Name: name, Splice: spliceGradleScript, ReadImplicitly: true, OtherPath: func(file string) string { return file },
	}
}

// scriptLine is a line of a build script.
type scriptLine struct {
	text string
	// key is the line without its indentation and its version numbers.
	key string
	// configuration is set if the line declares a dependency.
	configuration string
}

func parseScriptLines(data []byte) ([]scriptLine, error) {
	source, err := text.Decode(data)
	var lines []scriptLine
	for line := range strings.SplitSeq(source, "\n") {
		code := strings.TrimSpace(line)
		parsed := scriptLine{text: line, key: gradleVersion().ReplaceAllString(code, "${1}${3}${5}\x00${2}${4}")}
		if match := gradleDependency().FindStringSubmatch(code); match != nil {
			parsed.configuration = match[1]
		}
		lines = append(lines, parsed)
	}
	return lines, err
}

// spliceGradleScript returns the base's script with the change's versions and dependencies.
// A dependency of the tests is never removed, because it may be the engine that finds them.
func spliceGradleScript(base, changed []byte) ([]byte, error) {
	if base == nil {
		return nil, errNewScript
	}
	baseLines, baseErr := parseScriptLines(base)
	changedLines, changedErr := parseScriptLines(changed)
	if err := errors.Join(baseErr, changedErr); err != nil {
		return nil, err
	}

	// Lines with the same key correspond in order. The base's line at i corresponds to changedLines[partners[i]].
	unmatched := map[string][]int{}
	for i, line := range changedLines {
		unmatched[line.key] = append(unmatched[line.key], i)
	}
	partners := map[int]int{}
	isMatched := map[int]bool{}
	for i, line := range baseLines {
		if candidates := unmatched[line.key]; len(candidates) > 0 {
			partners[i], unmatched[line.key] = candidates[0], candidates[1:]
			isMatched[candidates[0]] = true
		}
	}
	// added holds the new dependencies, by the line that they follow: another dependency, or the start of the block.
	added := map[int][]scriptLine{}
	anchor := -1
	for i, line := range changedLines {
		switch {
		case !isMatched[i] && line.configuration != "":
			added[anchor] = append(added[anchor], line)
		case isMatched[i] && (line.configuration != "" || gradleDependenciesBlock().MatchString(line.key)):
			anchor = i
		}
	}

	var merged []scriptLine
	for i, line := range baseLines {
		partner, ok := partners[i]
		switch {
		case ok:
			merged = append(append(merged, changedLines[partner]), added[partner]...)
		case line.configuration == "" || strings.Contains(strings.ToLower(line.configuration), "test"):
			merged = append(merged, line)
		}
	}
	if orphans := added[-1]; len(orphans) > 0 {
		merged = slices.Concat(merged, []scriptLine{{text: "dependencies {"}}, orphans, []scriptLine{{text: "}"}})
	}

	if slices.Equal(scriptCode(merged), scriptCode(changedLines)) {
		return changed, nil
	}
	var out strings.Builder
	for _, line := range merged {
		out.WriteString(line.text + "\n")
	}
	return []byte(out.String()), nil
}

// scriptComment matches a line that is a comment wherever it is. Other characters could end a comment or a string.
var scriptComment = compileOnce(`^(//[\w \t.,:;!?()#@=+-]*)?$`)

// scriptCode returns the lines that are neither blank nor a comment, without their indentation.
func scriptCode(lines []scriptLine) []string {
	var code []string
	for _, line := range lines {
		if trimmed := strings.TrimSpace(line.text); !scriptComment().MatchString(trimmed) {
			code = append(code, trimmed)
		}
	}
	return code
}
