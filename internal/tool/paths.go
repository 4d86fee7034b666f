package tool

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"pawl/internal/run"
)

// maxCommandWords is how many words of a command are taken for paths. The rest is usually the content of a file.
const maxCommandWords = 200

var commandWord = regexp.MustCompile("[^\\s;&|<>()=:,'\"`$]+")

// Paths returns the paths in the checkout that a call may work on, relative to its root. For a command, these are all
// words that could be paths, so they need not exist.
func (s *Set) Paths(call run.ToolCall) []string {
	var mentioned []string
	for key, value := range gjson.ParseBytes(call.Input).ForEach {
		switch {
		case sameName(key.Str, "path"), hasName(pathAliases, key.Str), shellArguments.find(key.Str) == "workdir":
			mentioned = append(mentioned, value.Str)
		case shellArguments.find(key.Str) == "command":
			mentioned = append(mentioned, wordsAsPaths(value.Str)...)
		}
	}
	var paths []string
	for _, path := range mentioned {
		if name, err := s.relative(path); err == nil && name != "." {
			paths = append(paths, name)
		}
	}
	return paths
}

// wordsAsPaths returns the words of a command. A word after a cd is also returned as a path from that directory.
func wordsAsPaths(command string) []string {
	var (
		paths []string
		dir   string
	)
	words := commandWord.FindAllString(command, maxCommandWords)
	for i, word := range words {
		paths = append(paths, word)
		if i > 0 && words[i-1] == "cd" {
			dir = word
		} else if dir != "" && !strings.HasPrefix(word, "/") {
			paths = append(paths, filepath.Join(dir, word))
		}
	}
	return paths
}
