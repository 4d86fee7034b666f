package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"

	"pawl/internal/run"
	"pawl/internal/text"
)

// maxCount is far above any useful number of steps or tokens, and far below an overflow.
const maxCount = 1_000_000_000

// ParseCount reads a whole number of at least 1, as in 20, 200_000 or 200k.
func ParseCount[T int | int64](s string) (T, error) {
	digits, scale := strings.ToLower(strings.ReplaceAll(s, "_", "")), int64(1)
	for suffix, factor := range map[string]int64{"k": 1e3, "m": 1e6} {
		if rest, ok := strings.CutSuffix(strings.ToLower(s), suffix); ok {
			digits, scale = rest, factor
		}
	}
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil || n < 1 || n*scale > maxCount {
		return 0, fmt.Errorf("%q is not a whole number from 1 to %d", s, maxCount)
	}
	return T(n * scale), nil
}

// ParseDuration reads a length of time, as in 90s, 30m or 1h30m.
func ParseDuration(s string) (time.Duration, error) {
	const longest = 30 * day
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(s, " ", "")))
	if err != nil || d <= 0 || d > longest {
		return 0, fmt.Errorf("%q is not a length of time from above zero to %s: write it like 90s, 30m or 2h", s, text.Duration(longest))
	}
	return d, nil
}

const day = 24 * time.Hour

// ParseAge reads a number of days, as in 30d. Zero is allowed.
func ParseAge(s string) (time.Duration, error) {
	days, err := strconv.ParseUint(strings.TrimSuffix(strings.ToLower(s), "d"), 10, 16)
	if err != nil {
		return 0, fmt.Errorf("%q is not a number of days: write it like 30d", s)
	}
	return time.Duration(days) * day, nil
}

// ParseModel checks that a model is named as PROVIDER/MODEL.
func ParseModel(s string) (string, error) {
	return matching(modelForm, "a model: write PROVIDER/MODEL, like anthropic/claude-sonnet-5-5 or ollama/qwen3")(s)
}

// ParseEffort checks the name of a level of effort.
func ParseEffort(s string) (run.Effort, error) { return oneOf(run.Efforts()...)(s) }

func parseBool(s string) (bool, error) {
	word, err := oneOf("true", "false", "yes", "no")(s)
	return word == "true" || word == "yes", err
}

func parseCommand(s string) (string, error) {
	if s == "" {
		return "", errors.New("the command is empty")
	}
	return s, nil
}

func budget(target *run.Budget) reader {
	known := fields{}
	for _, period := range run.Periods() {
		known[string(period)] = scalar(func(s string) (err error) {
			if *target == nil {
				*target = run.Budget{}
			}
			(*target)[period], err = run.ParseMoney(s)
			return err
		})
	}
	return func(d *decoder, node ast.Node) error {
		if node.Type() != ast.MappingType {
			return errors.New("name the period of each cap, like {run: $3, day: $10}")
		}
		return object(known)(d, node)
	}
}

// Gates turns bare commands into gates, each named after its command.
func Gates(commands []string) []run.Gate {
	var gates []run.Gate
	for _, command := range slices.Compact(slices.Clone(commands)) {
		gates = append(gates, run.Gate{Name: text.Line(command, 60), Run: command, Timeout: run.DefaultGateTimeout})
	}
	return gates
}

// gates reads named gates, each a command or {run, timeout}, or else a list of commands.
// Once the key is given, target is not nil, even if there is no gate.
func gates(target *[]run.Gate) reader {
	named := entries(func(name string) reader {
		gate := run.Gate{Name: name, Timeout: run.DefaultGateTimeout}
		return then(func(d *decoder, node ast.Node) error {
			if node.Type() != ast.MappingType {
				return value(&gate.Run, parseCommand)(d, node)
			}
			return object(fields{"run": value(&gate.Run, parseCommand), "timeout": value(&gate.Timeout, ParseDuration)})(d, node)
		}, func() error {
			if *target = append(*target, gate); gate.Run == "" {
				return errors.New("`run` is missing")
			}
			return nil
		})
	})
	return func(d *decoder, node ast.Node) error {
		if *target = []run.Gate{}; node.Type() == ast.MappingType {
			return named(d, node)
		}
		var commands []string
		err := list(&commands, parseCommand)(d, node)
		*target = append(*target, Gates(commands)...)
		return err
	}
}
