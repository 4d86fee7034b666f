package ciconfig

import "slices"

// maxCombinations limits the combinations of one matrix that are read.
const maxCombinations = 64

// product returns the combinations of a mapping from names to lists of values, each as a mapping.
func product(axes node, ignored ...string) []node {
	combinations := []node{{}}
	for _, name := range axes.keys {
		if slices.Contains(ignored, name) {
			continue
		}
		var next []node
		for _, value := range axes.get(name).list() {
			for _, combination := range combinations[:min(len(combinations), maxCombinations-len(next))] {
				var entry node
				entry.set(name, value)
				next = append(next, combination.merged(entry))
			}
		}
		combinations = next
	}
	return combinations
}

// githubMatrix returns the combinations of a job's matrix, with `exclude` and `include` applied.
func githubMatrix(matrix node) []node {
	combinations := slices.DeleteFunc(product(matrix, "include", "exclude"), func(combination node) bool {
		return slices.ContainsFunc(matrix.get("exclude").items, func(e node) bool { return agrees(e, combination, matrix) })
	})
	includes := matrix.get("include").items
	if len(includes) > 0 && len(combinations) == 1 && combinations[0].keys == nil {
		combinations = nil
	}
	original := len(combinations)
	for _, include := range includes {
		extended := false
		for i, combination := range combinations[:original] {
			if agrees(include, combination, matrix) {
				combinations[i] = combination.merged(include)
				extended = true
			}
		}
		if !extended && len(combinations) < maxCombinations {
			combinations = append(combinations, include)
		}
	}
	return combinations
}

// agrees reports whether an entry has a combination's value for each of the matrix's axes that it names.
func agrees(entry, combination, matrix node) bool {
	return entry.keys != nil && !slices.ContainsFunc(entry.keys, func(key string) bool {
		return matrix.has(key) && entry.get(key).text != combination.get(key).text
	})
}
