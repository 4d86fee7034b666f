package toolchain

import (
	"maps"
	"slices"
	"testing"
)

func TestJVMMembers(t *testing.T) {
	content := map[string]string{
		"pom.xml": `<?xml version="1.0" encoding="ISO-8859-1"?><project xmlns="a"><modules><module> a/ </module>` +
			`<!-- <module>c</module> --></modules><profiles><profile><modules><module>b/pom.xml</module></modules>` +
			`</profile></profiles></project>`,
		"a/pom.xml":                "<project><modules><module>.</module><module>deep</module></modules></project>",
		"settings.gradle":          "",
		"c/settings.gradle.kts":    "",
		"buildSrc/settings.gradle": "",
	}
	read := func(name string) (string, error) { return content[name], nil }
	root := Directory{Files: Files{Paths: slices.Sorted(maps.Keys(content)), Read: read}}
	for name, want := range map[string]struct{ maven, gradle bool }{
		"a": {true, true}, "a/deep": {true, true}, "b": {true, true}, "a/other": {false, true},
		"c": {false, false}, "buildSrc": {false, true},
	} {
		dir := Directory{Files: root.In(name), Path: name}
		_, maven, _ := withinMaven(root, dir)
		_, gradle, _ := withinGradle(root, dir)
		if maven != want.maven || gradle != want.gradle {
			t.Errorf("%s: Maven covers it: %t, and Gradle: %t; want %+v", name, maven, gradle, want)
		}
	}
}
