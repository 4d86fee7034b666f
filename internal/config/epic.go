package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pawl/internal/checklist"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	nonGoalsHeading = "Non-goals"
	// maxEpicContext limits, in bytes, what each feature is told about the whole epic.
	maxEpicContext = 16 << 10
)

// ParseFeatures returns the features of an epic, one for each section of its text. The text before the first section,
// the constraints and the non-goals are given to every feature.
func ParseFeatures(markdown string) (features []run.Feature, err error) {
	shared, sections := checklist.Sections(markdown)
	sections = slices.DeleteFunc(sections, func(section checklist.Section) bool {
		title := strings.Trim(section.Title, "*_:.0123456789 ")
		isShared := strings.EqualFold(title, constraintsHeading) || strings.EqualFold(title, nonGoalsHeading)
		if isShared {
			shared += "\n\n" + section.Source
		}
		return isShared
	})
	switch {
	case len(sections) == 0:
		return nil, errors.New("an epic needs a spec with a `##` section for each feature: " +
			"write one, or let " + text.Command("grill") + " write it")
	case len(sections) > run.MaxFeatures:
		return nil, fmt.Errorf("the epic has %d features, and the limit is %d: leave some to another epic",
			len(sections), run.MaxFeatures)
	}
	var context string
	if shared = strings.TrimSpace(shared); shared != "" {
		context = "\n\nThis is one feature of a larger piece of work. Other runs build the other features:\n" +
			text.CodeBlock(text.TruncateMiddle(shared, maxEpicContext))
	}
	for _, section := range sections {
		feature, err := parseFeature(section, features)
		if err != nil {
			return nil, fmt.Errorf("the feature %q: %w", section.Title, err)
		}
		feature.Prompt += context
		features = append(features, feature)
	}
	return features, nil
}

func parseFeature(section checklist.Section, earlier []run.Feature) (run.Feature, error) {
	settings, prompt, err := section.Settings()
	if err != nil {
		return run.Feature{}, err
	}
	feature := run.Feature{Title: section.Title, Prompt: prompt}
	for _, gate := range GatesFor(settings.Gates) {
		gate.MustPass = true // It tests what the feature is to achieve.
		feature.Gates = append(feature.Gates, gate)
	}
	for _, question := range settings.Evals {
		if feature.Evals, err = AddEval(feature.Evals, run.Eval{Question: question}); err != nil {
			return feature, err
		}
	}
	if settings.After == nil && len(earlier) > 0 {
		feature.After = []int{len(earlier) - 1}
	}
	for _, names := range settings.After {
		after, err := findFeatures(names, earlier)
		if err != nil {
			return feature, err
		}
		feature.After = append(feature.After, after...)
	}
	feature.Plan, err = checklist.Parse(prompt)
	return feature, err
}

// findFeatures returns the indexes of the features that a line "after:" names by their titles or their numbers.
func findFeatures(names string, earlier []run.Feature) (indexes []int, err error) {
	find := func(name string) int {
		name = strings.Trim(name, " \t`\"")
		i := slices.IndexFunc(earlier, func(f run.Feature) bool { return strings.EqualFold(f.Title, name) })
		if number, err := strconv.Atoi(name); i < 0 && err == nil && number <= len(earlier) {
			return number - 1
		}
		return i
	}
	if i := find(names); i >= 0 {
		return []int{i}, nil // A title may have a comma.
	}
	if strings.EqualFold(strings.Trim(names, " ."), "none") {
		return nil, nil
	}
	for name := range strings.SplitSeq(names, ",") {
		i := find(name)
		if i < 0 {
			return nil, fmt.Errorf("it is after %q, and no earlier feature has that title or number: "+
				"name earlier features, or write \"after: none\"", strings.TrimSpace(name))
		}
		indexes = append(indexes, i)
	}
	return indexes, nil
}

// formatFeature formats a drafted feature as a section of a spec.
func formatFeature(f run.FeatureDraft) string {
	var settings []string
	add := func(key string, values ...string) {
		for _, value := range values {
			settings = append(settings, "- "+key+": "+value)
		}
	}
	if f.After != nil && len(f.After) == 0 {
		add("after", "none")
	}
	add("after", f.After...)
	for _, gate := range f.Gates {
		add("gate", "`"+gate+"`")
	}
	add("eval", f.Evals...)
	section := "\n## " + f.Title + "\n\n" + strings.TrimSpace(f.Goal) + "\n\n" + strings.Join(settings, "\n")
	return strings.TrimRight(section, "\n") + "\n"
}

// checkFeatures checks that a spec has exactly the features and the gates that were drafted for it.
func checkFeatures(prompt string, drafted []run.FeatureDraft) error {
	features, err := ParseFeatures(prompt)
	if err != nil {
		return err
	}
	isSame := func(f run.Feature, draft run.FeatureDraft) bool {
		hasCommand := func(gate run.Gate, command string) bool { return gate.Run == strings.TrimSpace(command) }
		return slices.EqualFunc(f.Gates, draft.Gates, hasCommand)
	}
	if !slices.EqualFunc(features, drafted, isSame) {
		return errors.New("write no headings in a goal, and write each gate of a feature on one line")
	}
	return nil
}
