package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"pawl/internal/run"
	"pawl/internal/text"
)

const maxEvals = 20

// AddEval adds one to a list. With no name, it is named after its question.
func AddEval(evals []run.Eval, eval run.Eval) ([]run.Eval, error) {
	eval.Question = strings.TrimSpace(eval.Question)
	eval.Name = strings.ToLower(cmp.Or(eval.Name, text.Slug(eval.Question), text.Digest(eval.Question)[:8]))
	taken := func(e run.Eval) bool { return e.Name == eval.Name }
	if i := slices.IndexFunc(evals, taken); i >= 0 && evals[i].Question != eval.Question && eval.Name == text.Slug(eval.Question) {
		eval.Name += "-" + text.Digest(eval.Question)[:4] // Two questions may start alike.
	}
	switch {
	case eval.Question == "":
		return evals, errors.New("the question is missing: write one that has a yes or a no for its answer")
	case slices.ContainsFunc(evals, taken):
		return evals, fmt.Errorf("there is an eval named %q already", eval.Name)
	case len(evals) == maxEvals:
		return evals, fmt.Errorf("there may be at most %d", maxEvals)
	default:
		return append(evals, eval), nil
	}
}

func anyText(s string) (string, error) { return s, nil }

// evals reads a list whose items are each a question, or a table with one. A single item is a list of one.
func evals(target *[]run.Eval) reader {
	return items(func(d *decoder, node ast.Node) error {
		var eval run.Eval
		read := value(&eval.Question, anyText)
		if node.Type() == ast.MappingType {
			read = object(fields{
				"name": value(&eval.Name, matching(loopName.String(), "a name of letters, digits, dots, dashes and underscores")), "question": read,
				"model": value(&eval.Model, ParseModel), "advisory": value(&eval.Advisory, parseBool),
			})
		}
		return then(read, func() (err error) {
			*target, err = AddEval(*target, eval)
			return err
		})(d, node)
	})
}

// LoadCases reads the labelled cases of an eval: the Markdown files in its folder under .pawl/evals.
func LoadCases(root, eval string) (cases []run.Case, err error) {
	dir, err := find(filepath.Join(root, Dir, "evals"), eval)
	if dir == "" {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(strings.ToLower(entry.Name()), ".md"); ok && name != "readme" && !strings.HasPrefix(name, ".") {
			path := filepath.Join(dir, entry.Name())
			c, caseErr := loadCase(path, strings.TrimPrefix(path, root+"/"))
			c.Name = name
			cases, err = append(cases, c), errors.Join(err, caseErr)
		}
	}
	return cases, err
}

func loadCase(path, file string) (c run.Case, err error) {
	source, err := readText(path, file)
	parts := frontMatter.FindStringSubmatch(source)
	if err != nil || parts == nil {
		return c, cmp.Or(err, fmt.Errorf("%s:1: a case starts with `task` and `pass` between two lines of ---, and its diff or report follows", file))
	}
	var (
		pass *bool
		by   string
	)
	err = decode(file, parts[1]+parts[2], object(fields{
		"task": value(&c.Task, anyText), "labelled_by": value(&by, oneOf("person", "model")),
		"pass": then(value(&c.Pass, parseBool), func() error {
			pass = &c.Pass
			return nil
		}),
	}))
	result := strings.Trim(parts[3], "\n")
	if c.ByModel = by == "model"; strings.HasPrefix(result, "diff ") || strings.HasPrefix(result, "--- ") {
		c.Diff = result
	} else {
		c.Report = result
	}
	if err == nil && (pass == nil || c.Task == "" || strings.TrimSpace(result) == "") {
		err = fmt.Errorf("%s:1: a case needs `task`, `pass`, and a diff or a report below the second ---", file)
	}
	return c, err
}
