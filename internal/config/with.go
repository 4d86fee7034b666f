package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"pawl/internal/glob"
	"pawl/internal/run"
)

// with reads the settings of the loop's pattern.
func (l *Loop) with() reader {
	w := &l.With
	known := map[run.Pattern]fields{
		run.PatternIssues: {"label": value(&w.Label, matching(labelForm, "one label, without a comma")), "max_open": value(&l.MaxOpen, ParseCount)},
		run.PatternTodos:  {"exclude": list(&w.Exclude, glob.Parse)},
		run.PatternDeps: {
			"osv":      value(&w.OSV, parseOSV),
			"ignore":   list(&w.Ignore, parsePackage),
			"exclude":  list(&w.Exclude, glob.Parse),
			"together": together(&w.Together),
			"min_age":  value(&w.MinAge, ParseAge),
		},
	}[l.Pattern]
	if known == nil {
		return entries(func(string) reader { return refuse(fmt.Sprintf("the pattern %s has no settings", l.Pattern)) })
	}
	return object(known)
}

var parsePackage = matching(packageForm, "the name of a package, like lodash, \"@types/*\" or typescript@6, nor the id of an advisory")

func parseOSV(s string) (string, error) {
	if strings.Contains(s, "://") && !strings.HasPrefix(s, "file://") {
		return ParseURL(s)
	}
	return matching(`.`, "the URL of an OSV API, nor a folder of its records")(s)
}

// together reads a list of sets of packages, or a list of packages that is one set.
func together(sets *[][]string) reader {
	set := func(d *decoder, node ast.Node) error {
		var names []string
		return then(list(&names, parsePackage), func() error {
			if *sets = append(*sets, names); len(names) == 1 && !strings.Contains(names[0], "*") {
				return errors.New("name the packages that move together, like [react, react-dom], or a list of such lists")
			}
			return nil
		})(d, node)
	}
	return func(d *decoder, node ast.Node) error {
		sequence, ok := node.(*ast.SequenceNode)
		if !ok || len(sequence.Values) == 0 || sequence.Values[0].Type() != ast.SequenceType {
			return set(d, node)
		}
		for _, item := range sequence.Values {
			d.read("", item, item, set)
		}
		return nil
	}
}
