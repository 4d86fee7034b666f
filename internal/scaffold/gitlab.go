package scaffold

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"github.com/goccy/go-yaml"
)

const (
	gitlabPipeline = ".gitlab-ci.yml"
	// defaultStage is the stage of a GitLab job that names none.
	defaultStage = "test"
)

// gitlabStage returns a stage that exists in the repository's pipeline, because a job in any other stage makes the
// whole pipeline invalid. It reports false if the stages may be defined where it cannot see them.
func gitlabStage(root string) (stage string, certain bool) {
	data, err := os.ReadFile(filepath.Join(root, gitlabPipeline))
	if err != nil {
		return defaultStage, true
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var pipeline struct {
		Stages  []string
		Include any
	}
	if yaml.UnmarshalWithOptions(data, &pipeline, yaml.AllowDuplicateMapKey()) != nil {
		return defaultStage, false
	}
	// A pipeline whose only jobs are in these stages does not run.
	stages := slices.DeleteFunc(pipeline.Stages, func(s string) bool { return s == ".pre" || s == ".post" })
	switch {
	case len(stages) == 0:
		return defaultStage, pipeline.Include == nil
	case slices.Contains(stages, defaultStage):
		return defaultStage, true
	default:
		return stages[0], true
	}
}

// gitlabNotes returns what to check before including Pawl's job in an existing pipeline.
func gitlabNotes(root string) []string {
	notes := []string{"Pawl's schedules, and pipelines that you start for it, also run the default branch's other " +
		"jobs, deployments included: exclude those jobs as the comment in Pawl's file shows"}
	if stage, certain := gitlabStage(root); !certain {
		notes = append(notes, "check that your pipeline has the stage "+stage+", or change `stage` in Pawl's job")
	}
	return notes
}
