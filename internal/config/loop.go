package config

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"

	"pawl/internal/glob"
	"pawl/internal/run"
)

// Loop is one loop file.
type Loop struct {
	Name string
	// File is empty for the built-in loop.
	File string `json:"-"`

	Pattern  run.Pattern
	With     run.PatternOptions `json:",omitzero"`
	Level    run.Level
	Schedule Schedule `json:"-"`
	Budget   run.Budget
	// Limits has no rounds unless the loop declares them, as their default goes by the strategy.
	Limits   run.Limits
	Strategy run.Strategy
	Precheck string
	Prompt   string
	// These are empty unless the loop declares them.
	Report  run.ReportTarget `json:",omitempty"`
	MaxOpen int              `json:",omitempty"`

	Model  string
	Effort run.Effort `json:",omitempty"`
	// Gates is nil where the loop takes the repository's.
	Gates     []run.Gate
	Evals     []run.Eval `json:",omitempty"`
	Paths     []string
	EditTests bool
	// Network is nil where the loop takes the repository's.
	Network *Network
	Agent   run.Agent `json:",omitzero"`

	Subagents []run.Subagent  `json:",omitempty"`
	MCP       []run.MCPServer `json:",omitempty"`
	// Skills is nil for all that there are, and Sidecars for the repository's.
	Skills   []string      `json:",omitzero"`
	Sidecars []run.Sidecar `json:",omitzero"`
	// Notify is nil for the repository's.
	Notify []string `json:"-"`
	// Plan is the checklist of a spec.
	Plan []run.PlanItem `json:",omitempty"`
}

var (
	loopName    = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`)
	frontMatter = regexp.MustCompile(`(?ms)\A(\s*)---[ \t]*$(.*?)^---[ \t]*$(.*)\z`)
)

// LoopNames lists the loops of a working tree, in order.
func LoopNames(root string) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(root, Dir, "loops"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		// Editors and archivers leave hidden files beside the real ones.
		if name, ok := strings.CutSuffix(strings.ToLower(entry.Name()), ".md"); ok && name != "readme" && !strings.HasPrefix(name, ".") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// LoadLoop reads one loop of a working tree. Its name may be in any letter case.
func LoadLoop(root, name string) (Loop, error) {
	name = strings.ToLower(name)
	path, err := find(filepath.Join(root, Dir, "loops"), name+".md")
	if err != nil {
		return Loop{Name: name}, err
	}
	if path == "" && name == starterNames[run.PatternDeps] {
		return builtIn()
	} else if path == "" {
		names, err := LoopNames(root)
		if err != nil || len(names) == 0 {
			return Loop{}, errors.Join(fmt.Errorf("there is no loop %q, nor any other in %s/loops: `pawl init` writes some to start from, and `pawl run deps` needs none", name, Dir), err)
		}
		return Loop{}, fmt.Errorf("there is no loop %q. %s", name, suggest(name, names))
	}
	return loadLoop(root, name, path)
}

// LoadLoops reads all the loops of a working tree, in order. One that has an error has at least its name.
func LoadLoops(root string) iter.Seq2[Loop, error] {
	return func(yield func(Loop, error) bool) {
		names, _ := LoopNames(root) // A folder that cannot be read has no loop that runs.
		entries, _ := os.ReadDir(filepath.Join(root, Dir, "loops"))
		files := map[string][]string{}
		for _, entry := range entries {
			files[strings.ToLower(entry.Name())] = append(files[strings.ToLower(entry.Name())], entry.Name())
		}
		for _, name := range names {
			load := func() (Loop, error) { return LoadLoop(root, name) }
			if file := files[name+".md"]; len(file) == 1 {
				// Looking each one up would take the square of their number.
				load = func() (Loop, error) { return loadLoop(root, name, filepath.Join(root, Dir, "loops", file[0])) }
			}
			if !yield(load()) {
				return
			}
		}
	}
}

// Source returns a loop's file as text, or nothing if that cannot be read.
func Source(root string, l Loop) string {
	source, _ := readText(filepath.Join(root, l.File), l.File) // Loading the loop has said why.
	return source
}

func loadLoop(root, name, path string) (Loop, error) {
	loop := newLoop(name, strings.TrimPrefix(path, root+"/"))
	if !loopName.MatchString(name) {
		return loop, fmt.Errorf("%s: rename it: a loop's name has only letters, digits, dots, dashes and underscores", loop.File)
	}
	source, err := readText(path, loop.File)
	if err == nil {
		err = loop.parse(source)
	}
	return loop, err
}

func newLoop(name, file string) Loop {
	return Loop{Name: name, File: file, Pattern: run.PatternPrompt, Strategy: run.Direct, Limits: run.Limits{Steps: 20, Time: 30 * time.Minute}}
}

func (l *Loop) parse(source string) error {
	parts := frontMatter.FindStringSubmatch(source)
	if parts == nil {
		return fmt.Errorf("%s:1: a loop starts with its settings between two lines of ---, and its prompt follows", l.File)
	}
	l.Prompt = strings.TrimSpace(parts[3])
	// The blank lines before the settings keep their line numbers true.
	if err := decode(l.File, parts[1]+parts[2], then(l.schema(), l.checkTeam)); err != nil {
		return err
	}
	var missing []error
	need := func(present bool, what string) {
		if !present {
			missing = append(missing, fmt.Errorf("%s:1: %s", l.File, what))
		}
	}
	_, capped := l.Budget[run.PerRun]
	need(l.Level != "", "`level` is required: L1 reports, L2 proposes a change")
	need(capped, "`budget.run` is required, like `budget: {run: $3}`")
	need(l.Prompt != "" || l.Pattern != run.PatternPrompt, "the prompt is missing: write it below the second ---")
	need(l.Precheck == "" || l.Pattern == run.PatternPrompt, fmt.Sprintf("the pattern %s has a scan of its own: remove `precheck`", l.Pattern))
	return errors.Join(missing...)
}

// schema reads `with` last, as its keys go by the pattern.
func (l *Loop) schema() reader {
	var settings ast.Node
	rest := l.keys(func(_ *decoder, node ast.Node) error {
		settings = node
		return nil
	})
	return func(d *decoder, node ast.Node) error {
		err := rest(d, node)
		if settings != nil {
			d.read("with", settings, settings, l.with())
		}
		return err
	}
}

func (l *Loop) keys(with reader) reader {
	keys := l.workKeys()
	maps.Copy(keys, fields{
		"pattern":  value(&l.Pattern, ParsePattern),
		"level":    value(&l.Level, oneOf(run.L1, run.L2, run.L3)),
		"schedule": scalar(l.Schedule.parse),
		"timezone": scalar(l.Schedule.parseZone),
		"precheck": value(&l.Precheck, parseCommand),
		"report":   value(&l.Report, oneOf(run.ReportToStdout, run.ReportToIssue)),
		"max_open": value(&l.MaxOpen, ParseCount),
		"notify":   replacing(&l.Notify, parseWebhookName),
		"with":     with,
	})
	return object(keys, refuseAll("only your own configuration may set this, like `agents: {claude: {metered: false}}`", "metered"))
}

// workKeys are those that a goal's spec has too.
func (l *Loop) workKeys() fields {
	return fields{
		"budget": budget(&l.Budget),
		"limits": object(fields{
			"steps":  value(&l.Limits.Steps, ParseCount),
			"rounds": value(&l.Limits.Rounds, ParseCount),
			"tokens": value(&l.Limits.Tokens, ParseCount),
			"time":   value(&l.Limits.Time, ParseDuration),
		}),
		"strategy": value(&l.Strategy, ParseStrategy),
		"model":    value(&l.Model, ParseModel),
		"effort":   value(&l.Effort, ParseEffort),
		"evals":    evals(&l.Evals),
		"gates":    gates(&l.Gates),
		"paths": then(list(&l.Paths, glob.Parse), func() error {
			if len(l.Paths) == 0 {
				return errors.New("an empty list would allow no change: list what may change, or remove the key")
			}
			return nil
		}),
		"edit_tests": value(&l.EditTests, parseBool),
		"network":    network(&l.Network),
		"agent":      agent(&l.Agent),
		"subagents":  subagents(&l.Subagents),
		"skills":     replacing(&l.Skills, anyText),
		"mcp":        mcpServers(&l.MCP),
		"sidecars":   sidecars(&l.Sidecars),
	}
}

func (l *Loop) checkTeam() error {
	names := ToolNames(l.MCP)
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return fmt.Errorf("mcp: two tools would both be called %s", name)
		}
	}
	return CheckSubagents(l.Subagents, names)
}

// Strategies lists the strategies.
func Strategies() []run.Strategy { return []run.Strategy{run.Direct, run.Ralph, run.Plan} }

// ParseStrategy checks the name of a strategy.
func ParseStrategy(s string) (run.Strategy, error) {
	return oneOf(Strategies()...)(s)
}

// ParsePattern checks the name of a pattern.
func ParsePattern(s string) (run.Pattern, error) {
	return oneOf(Patterns()...)(s)
}
