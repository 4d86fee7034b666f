package readiness

import (
	"cmp"
	"go/build"
	"io"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Fault is one small change that tests should notice.
type Fault struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Was and Now are the line before and after. Both are empty where the whole file is emptied.
	Was string `json:"was"`
	Now string `json:"now"`

	// The fault puts replacement in the place of the bytes from start to end.
	start, end  int
	replacement string
}

func (f Fault) apply(source string) string { return source[:f.start] + f.replacement + source[f.end:] }

// language is as much of one as it takes to find operators in its code.
type language struct {
	// inert matches comments, strings and whatever else is not the program.
	inert *regexp.Regexp
	// words are the swaps beside the operators that all have.
	words map[string]string
}

const (
	slashComments = `//[^\n]*|/\*(?s:.*?)\*/|`
	doubleQuoted  = `"(?:\\(?s:.)|[^"\\\n])*"`
	singleQuoted  = `'(?:\\.|[^'\\\n])*'`
)

var (
	cWords = map[string]string{"&&": "||", "||": "&&", "true": "false", "false": "true", "++": "--", "--": "++"}
	script = language{regexp.MustCompile(slashComments + doubleQuoted + `|` + singleQuoted + "|`(?:\\\\(?s:.)|[^`\\\\])*`" + `|(?:[(=,:>&|!?]|return) ?/(?:\\.|[^/\\\n*])(?:\\.|[^/\\\n])*/|(?m:^\s*(?:import|export \*|(?:export )?type) .*)`), cWords}

	languages = map[string]language{
		".go": {regexp.MustCompile(slashComments + doubleQuoted + `|` + singleQuoted + "|`[^`]*`"), cWords},
		".rs": {regexp.MustCompile(slashComments + `r#+"(?s:.*?)"#+|"(?:\\(?s:.)|[^"\\])*"|'(?:\\.|[^'\\])'|#\[cfg\(test\)\]\s*(?:pub\S* )?mod \w+ \{(?s:.*)|#!?\[.*\]`), cWords},
		".py": {
			regexp.MustCompile(`#[^\n]*|"""(?s:.*?)"""|'''(?s:.*?)'''|` + doubleQuoted + `|` + singleQuoted + `|(?m:^\s*(?:from|import|if __name__) .*)`),
			map[string]string{"and": "or", "or": "and", "True": "False", "False": "True", "is not": "is", "is": "is not", "not in": "in"},
		},
		".js": script, ".mjs": script, ".cjs": script, ".jsx": script, ".ts": script, ".mts": script, ".cts": script, ".tsx": script,
	}
	// A comparison is turned round, not nudged: at the edge of a range, a test can seldom tell the two apart.
	operators = map[string]string{
		"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">": "<=", "<=": ">", ">=": "<",
		"+": "-", "-": "+", "*": "+", "/": "*", "%": "*", "+=": "-=", "-=": "+=",
	}
	token = regexp.MustCompile(`\bis not\b|\bnot in\b|\b(?:and|or|is|true|True|false|False)\b|\breturn +(?:\d+\b|["'])|[-+*/%<>=!&|]+`)
	zero  = regexp.MustCompile(`^0($|[^\w.])`)
	// noOperand matches what ends in a keyword, or in the start of an exponent.
	noOperand = regexp.MustCompile(`\b\d[\d._]*[eE]$|\b(?:return|case|in|yield|else|and|or|not|if|function|const|mut|chan|await|print) ?$`)

	otherSource = regexp.MustCompile(`\.(sh|bash|c|cc|cpp|h|hpp|java|kt|scala|cs|swift|m|rb|php|pl|lua|ex|exs|erl|hs|ml|clj|dart|zig|r|jl|sql|tf|vue|svelte)$`)
	// foreign matches other people's code, and aside what else is not the product: what is built, examples and settings.
	foreign   = regexp.MustCompile(`(^|/)(\.[^/]+|vendor|third[_-]party|node_modules)(/|$)|\.(min|d|pb|test-d)\.\w+$`)
	aside     = regexp.MustCompile(`^(dist|build|target|docs?|bench(es|marks?)?|fuzz)/|(^|/)(examples?|(__)?fixtures(__)?)/|\.config\.\w+$|(^|/)(setup\.py|build\.rs)$`)
	generated = regexp.MustCompile(`(?i)code generated .*do not edit|@generated`)
)

// sites returns the faults that a file has a place for.
func sites(file, source string) (faults []Fault) {
	lang, known := languages[path.Ext(file)]
	if !known {
		return []Fault{wreck(file, source)}
	}
	// Filled like this, a string is still an operand.
	code := lang.inert.ReplaceAllStringFunc(source, func(s string) string {
		if s[0] == '"' || s[0] == '\'' {
			return s[:1] + strings.Repeat("~", len(s)-1)
		}
		return strings.Repeat("~", len(s))
	})
	line, counted := 1, 0
	for _, at := range token.FindAllStringIndex(code, -1) {
		f := Fault{File: file, start: at[0], end: at[1]}
		if f.replacement = lang.swap(code, f.start, f.end); f.replacement == "" {
			continue
		}
		line, counted = line+strings.Count(source[counted:f.start], "\n"), f.start
		before := source[strings.LastIndexByte(source[:f.start], '\n')+1 : f.start]
		after, _, _ := strings.Cut(source[f.end:], "\n")
		f.Line, f.Was, f.Now = line, strings.TrimSpace(before+source[f.start:f.end]+after), strings.TrimSpace(before+f.replacement+after)
		faults = append(faults, f)
	}
	return faults
}

// swap returns what takes a token's place, or "" if it is no place for a fault.
func (l language) swap(code string, start, end int) string {
	word := code[start:end]
	if value, ok := strings.CutPrefix(word, "return "); ok {
		if strings.ContainsAny(value, `"'`) {
			return word + "X"
		}
		return "return 1+" + value
	}
	if swapped := l.words[word]; swapped != "" || start == 0 || end == len(code) {
		return swapped
	}
	// An operator has an operand on each side, and the same spacing. Without spaces, < and > may be brackets.
	before, after := strings.TrimRight(code[max(0, start-20):start], " "), strings.TrimLeft(code[end:min(len(code), end+20)], " ")
	spaced := code[start-1] == ' '
	if before == "" || after == "" || spaced != (code[end] == ' ') || !spaced && (word == "<" || word == ">" || word == "*" && strings.HasSuffix(before, "]")) ||
		strings.ContainsAny(before[len(before)-1:], "\n\t,([{=:;") || strings.ContainsAny(after[:1], ",)]}") || noOperand.MatchString(before) {
		return ""
	}
	// Joining text cannot be turned into anything that compiles.
	if len(word) <= 2 && strings.ContainsAny(word[:1], "+%") && (strings.HasSuffix(before, "~") || strings.ContainsAny(after[:1], `"'~`)) {
		return ""
	}
	if strings.ContainsAny(word[:1], "+-") && zero.MatchString(after) {
		return "" // No test can tell the two apart.
	}
	return operators[word]
}

// wreck empties a file. A gate that only checks syntax would notice nonsense in its place.
func wreck(file, source string) Fault {
	return Fault{File: file, Line: 1, end: len(source)}
}

// built reports whether the go command takes a file on this machine.
func built(file, source string) bool {
	context := build.Default
	context.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(source)), nil }
	match, err := context.MatchFile(path.Dir(file), path.Base(file))
	return match && err == nil
}

// maxFiles bounds the files that are read. Beyond it they are a sample too.
const maxFiles = 2000

// chooseFaults returns the faults for some files, in an order that the seed decides. whole is false if not all files were read.
// Files that a loop's paths have chosen are never set aside.
// Where no source has a place for one, whole files are emptied: the source or, with none, any text.
func chooseFaults(files []string, read func(string) (string, bool), seed uint64, chosen bool) (faults []Fault, whole bool) {
	random := rand.New(rand.NewPCG(seed, 0))
	files = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return foreign.MatchString(file) || !chosen && aside.MatchString(file) })
	sources := slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		return languages[path.Ext(file)].inert == nil && !otherSource.MatchString(file)
	})
	if len(sources) == 0 && !chosen {
		sources = files
	}
	random.Shuffle(len(sources), func(i, j int) { sources[i], sources[j] = sources[j], sources[i] })
	var wrecks []Fault
	for _, file := range sources[:min(len(sources), maxFiles)] {
		source, ok := read(file)
		if !ok || strings.TrimSpace(source) == "" || generated.MatchString(source[:min(len(source), 2000)]) || path.Ext(file) == ".go" && !built(file, source) {
			continue
		}
		faults, wrecks = append(faults, sites(file, source)...), append(wrecks, wreck(file, source))
	}
	if faults == nil {
		faults = wrecks
	}
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return faults, len(sources) <= maxFiles
}

func byPlace(a, b Fault) int { return cmp.Or(cmp.Compare(a.File, b.File), a.start-b.start) }
