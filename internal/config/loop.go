package config

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"

	"pawl/internal/frontmatter"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Loop is the content of a loop file or a spec. The key tables in loop_keys.go describe each field.
//
// Pawl hashes the JSON of a Loop to notice that the loop has changed, and a changed loop pays again for findings
// that it has already handled. So never change a JSON name or the order of the fields, and tag a new field omitzero.
type Loop struct {
	Name string `json:"Name"`
	// File is the loop's path from the repository's root. It is empty for the built-in loop.
	File string `json:"-"`

	Pattern  run.Pattern        `json:"Pattern"`
	Options  run.PatternOptions `json:"With,omitzero"`
	Level    run.Level          `json:"Level"`
	Schedule Schedule           `json:"-"`
	Budget   run.Budget         `json:"Budget"`
	// Limits.Rounds is zero unless the file sets it, because its default depends on the strategy.
	Limits   run.Limits   `json:"Limits"`
	Strategy run.Strategy `json:"Strategy"`
	Precheck string       `json:"Precheck"`
	Prompt   string       `json:"Prompt"`
	// Report is empty unless the file sets it.
	Report run.ReportTarget `json:"Report,omitempty"`
	// MaxOpen is zero unless the file sets it.
	MaxOpen int `json:"MaxOpen,omitempty"`

	Model  string     `json:"Model"`
	Effort run.Effort `json:"Effort,omitempty"`
	// Gates is nil if the repository's gates apply.
	Gates     []run.Gate `json:"Gates"`
	Evals     []run.Eval `json:"Evals,omitempty"`
	Paths     []string   `json:"Paths"`
	EditTests bool       `json:"EditTests"`
	// Network is nil if the repository's setting applies.
	Network *Network  `json:"Network"`
	Agent   run.Agent `json:"Agent,omitzero"`

	Subagents []run.Subagent  `json:"Subagents,omitempty"`
	MCP       []run.MCPServer `json:"MCP,omitempty"`
	// Skills is nil if the agent may load every skill.
	Skills []string `json:"Skills,omitzero"`
	// Sidecars is nil if the repository's sidecars apply.
	Sidecars []run.Sidecar `json:"Sidecars,omitzero"`
	// Notify is nil if the repository's setting applies.
	Notify []string `json:"-"`
	// Plan is the checklist of a spec.
	Plan []run.PlanItem `json:"Plan,omitempty"`
	// Notes tell the user about parts of the file that have no effect.
	Notes []string `json:"-"`
	// AllowRed is nil if the repository's setting applies.
	AllowRed *bool `json:"AllowRed,omitzero"`
	// Commit is nil if the repository's setting applies.
	Commit *run.CommitStyle `json:"Commit,omitzero"`
	// PullRequest is nil if the repository's setting applies.
	PullRequest *run.PullSettings `json:"PullRequest,omitzero"`
	// Proof and ProofTime are zero if the repository's settings apply.
	Proof     run.ProofMode `json:"Proof,omitzero"`
	ProofTime time.Duration `json:"ProofTime,omitzero"`
	Tries
	// Features is set for a goal whose strategy is epic.
	Features []run.Feature `json:"Features,omitzero"`
}

// fileName matches the name of a loop or an eval, which is also the name of a file.
var fileName = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`)

func loopDir(root string) string { return filepath.Join(root, Dir, "loops") }

// LoopNames returns the sorted names of the loops in the working tree at root.
func LoopNames(root string) ([]string, error) {
	entries, err := readDir(loopDir(root))
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if name, ok := markdownName(entry.Name()); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// LoadLoop reads the named loop from the working tree at root. The name may be in any letter case.
func LoadLoop(root, name string) (Loop, error) {
	name = strings.ToLower(name)
	path, err := find(loopDir(root), name+".md")
	switch {
	case err != nil:
		return Loop{Name: name}, err
	case path != "":
		return loadLoop(root, name, path)
	case name == starterNames[run.PatternDeps]:
		return builtInLoop()
	default:
		return Loop{}, unknownLoopError(root, name)
	}
}

func unknownLoopError(root, name string) error {
	names, err := LoopNames(root)
	if len(names) > 0 {
		return fmt.Errorf("there is no loop %q. %s", name, suggest(name, names))
	}
	return errors.Join(fmt.Errorf("there is no loop %q, nor any other in %s/loops: "+
		"%s writes some to start from, and %s needs none", name, Dir, text.Command("init"), text.Command("run deps")), err)
}

// LoadLoops reads all loops in the working tree at root, sorted by name. A loop that fails to load is yielded with
// at least its name.
func LoadLoops(root string) iter.Seq2[Loop, error] {
	return func(yield func(Loop, error) bool) {
		// A directory that cannot be read has no loops that could run, so its errors are ignored.
		names, _ := LoopNames(root)
		entries, _ := os.ReadDir(loopDir(root))
		// The files are indexed once, because searching the directory for each loop would take quadratic time.
		files := map[string][]string{}
		for _, entry := range entries {
			lower := strings.ToLower(entry.Name())
			files[lower] = append(files[lower], entry.Name())
		}
		load := func(name string) (Loop, error) {
			if found := files[name+".md"]; len(found) == 1 {
				return loadLoop(root, name, filepath.Join(loopDir(root), found[0]))
			}
			return LoadLoop(root, name)
		}
		for _, name := range names {
			if !yield(load(name)) {
				return
			}
		}
	}
}

// LoopSource returns the text of a loop's file, or "" if the file cannot be read.
func LoopSource(root string, l Loop) string {
	source, _ := readText(filepath.Join(root, l.File), l.File) // Loading the loop has reported any error.
	return source
}

func loadLoop(root, name, path string) (Loop, error) {
	loop := newLoop(name, strings.TrimPrefix(path, root+"/"))
	if !fileName.MatchString(name) {
		return loop, fmt.Errorf("%s: rename it: a loop's name has only letters, digits, dots, dashes and underscores",
			loop.File)
	}
	source, err := readText(path, loop.File)
	if err != nil {
		return loop, err
	}
	err = loop.parse(source)
	return loop, err
}

// newLoop returns a loop with the default settings.
func newLoop(name, file string) Loop {
	return Loop{
		Name:     name,
		File:     file,
		Pattern:  run.PatternPrompt,
		Strategy: run.Direct,
		Limits:   run.Limits{Steps: 20, Time: 30 * time.Minute},
	}
}

// parse fills in the loop from the text of its file.
func (l *Loop) parse(source string) error {
	settings, prompt, ok := frontmatter.Split(source)
	if !ok {
		return fmt.Errorf("%s:1: a loop starts with its settings between two lines of ---, and its prompt follows", l.File)
	}
	l.Prompt = strings.TrimSpace(prompt)
	var options patternOptions
	keys := l.table(&options)
	withOptions := customReader{keys, func(d *decoder, node ast.Node) error {
		err := keys.read(d, node)
		options.readInto(d, l)
		return err
	}}
	if err := decode(l.File, settings, then(withOptions, l.checkTools).read); err != nil {
		return err
	}
	return l.checkComplete()
}

// checkComplete reports the required settings that are missing, and those that the pattern does not allow.
func (l *Loop) checkComplete() error {
	var errs []error
	report := func(message string) { errs = append(errs, fmt.Errorf("%s:1: %s", l.File, message)) }
	if l.Level == "" {
		report("`level` is required: L1 reports, L2 proposes a change")
	}
	if _, ok := l.Budget[run.PerRun]; !ok {
		report("`budget.run` is required, like `budget: {run: $3}`")
	}
	if l.Pattern == run.PatternPrompt && l.Prompt == "" {
		report("the prompt is missing: write it below the second ---")
	}
	if l.Pattern != run.PatternPrompt && l.Precheck != "" {
		report(fmt.Sprintf("the pattern %s has a scan of its own: remove `precheck`", l.Pattern))
	}
	return errors.Join(errs...)
}

// checkTools checks the MCP tools and the subagents. A subagent's instructions may be in a file that is not read yet.
func (l *Loop) checkTools() error {
	if err := l.checkMCPTools(); err != nil {
		return err
	}
	return checkSubagents(l.Subagents, SubagentTools(l.MCP))
}

// checkMCPTools checks that the MCP tools have distinct names.
func (l *Loop) checkMCPTools() error {
	names := mcpToolNames(l.MCP)
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return fmt.Errorf("mcp: two tools would both be called %s", name)
		}
	}
	return nil
}

// Strategies lists the strategies of a goal. A loop may have any but the last.
func Strategies() []run.Strategy { return []run.Strategy{run.Direct, run.Ralph, run.Plan, run.Epic} }

// ParseStrategy parses the name of a strategy.
func ParseStrategy(s string) (run.Strategy, error) { return parseEnum(s, Strategies()...) }
