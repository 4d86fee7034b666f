package verify

import "slices"

// These functions treat sorted lists of tests as sets.

func contains(names []string, name string) bool {
	_, found := slices.BinarySearch(names, name)
	return found
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

func intersect(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(name string) bool { return !contains(b, name) })
}

func subtract(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(name string) bool { return contains(b, name) })
}
