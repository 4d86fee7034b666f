package mutation

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"pawl/internal/run"
	"pawl/internal/toolchain"
)

const (
	// maxFiles limits the number of files that are read. Beyond it, the files are a random sample too.
	maxFiles = 2000
	// headerBytes is how far into a file a marker of generated code is looked for.
	headerBytes = 2000
)

var (
	// thirdPartyPath matches other people's code, and hidden files.
	thirdPartyPath = toolchain.Regexp(`(^|/)(\.[^/]+|third[_-]party|%s)(/|$)`,
		func(t *toolchain.Toolchain) []string { return t.Dependencies.VendorDirs })
	generatedPath = toolchain.Regexp(`%s`, func(t *toolchain.Toolchain) []string { return t.Source.Generated })
	// auxiliaryPath matches what is not part of the product: build output, examples and settings.
	auxiliaryPath   = toolchain.Regexp(`%s`, func(t *toolchain.Toolchain) []string { return t.Source.Auxiliary })
	generatedHeader = regexp.MustCompile(`(?i)code generated .*do not edit|@generated`)
)

// Sample is the mutants of many files, in random order.
type Sample struct {
	Mutants []Mutant
	// Complete is false if there were too many files to read them all.
	Complete bool
}

// candidates are the files in which faults may be seeded.
type candidates struct {
	paths []string
	// gates show which subdirectories are projects of their own.
	gates []run.Gate
	// read returns a file's text. It reports false for a file that is too large or is not text.
	read func(path string) (string, bool)
	// explicit is true if the user has chosen the paths. Auxiliary source is then included.
	explicit bool
}

// sample returns the mutants in an order that the seed decides.
// If no source file has room for a fault, each mutant empties one file.
func (c candidates) sample(seed uint64) Sample {
	random := rand.New(rand.NewPCG(seed, 0))
	files := c.sources()
	shuffle(random, files)
	var mutants, fallback []Mutant
	for _, file := range files[:min(len(files), maxFiles)] {
		if source, ok := c.read(file); ok && isLiveCode(file, source) && !toolchain.IsTestModule(file, c.text) {
			mutants = append(mutants, Find(file, source)...)
			fallback = append(fallback, emptied(file, source))
		}
	}
	if len(mutants) == 0 {
		mutants = fallback
	}
	shuffle(random, mutants)
	return Sample{Mutants: mutants, Complete: len(files) <= maxFiles}
}

// text returns a file's text, or "" if it cannot be read.
func (c candidates) text(file string) string {
	source, _ := c.read(file)
	return source
}

// sources returns the product's source files. In a repository that has none, every file counts as source.
func (c candidates) sources() []string {
	own := slices.DeleteFunc(slices.Clone(c.paths), func(file string) bool {
		return IsThirdParty(file) || generatedPath().MatchString(file) || !c.explicit && IsAuxiliary(file, c.gates)
	})
	sources := slices.DeleteFunc(slices.Clone(own), func(file string) bool { return toolchain.ForSource(file) == nil })
	if len(sources) == 0 && !c.explicit {
		return own
	}
	return sources
}

// IsThirdParty reports whether a file is other people's code, or is hidden.
func IsThirdParty(file string) bool { return thirdPartyPath().MatchString(file) }

// IsAuxiliary reports whether a file is not part of the product, by its path from the root or from a gate's directory.
func IsAuxiliary(file string, gates []run.Gate) bool {
	return auxiliaryPath().MatchString(file) || slices.ContainsFunc(gates, func(gate run.Gate) bool {
		name, isInside := strings.CutPrefix(file, gate.Dir+"/")
		return isInside && auxiliaryPath().MatchString(name)
	})
}

// CanSeed reports whether faults belong in a file: it is handwritten text that a build on this machine includes.
func (s *Source) CanSeed() bool {
	return len(s.Text) <= MaxSourceBytes && utf8.ValidString(s.Text) && !generatedPath().MatchString(s.Path) &&
		isLiveCode(s.Path, s.Text)
}

// isLiveCode reports whether a file has handwritten content that a build on this machine includes.
func isLiveCode(file, source string) bool {
	if strings.TrimSpace(source) == "" || generatedHeader.MatchString(source[:min(len(source), headerBytes)]) {
		return false
	}
	t := toolchain.ForSource(file)
	return t == nil || t.Source.IsCompiled == nil || t.Source.IsCompiled(file, source)
}

func shuffle[T any](random *rand.Rand, items []T) {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}
