package ecosystem

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"deps.dev/util/semver"
)

var (
	mavenName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\w[\w-]*(\.[\w-]+)*:\w[\w.-]*$`)
	})
	// mavenVersion is strict because versions are put into commands, URLs and Markdown.
	mavenVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z\d]([\w.+-]*\w)?$`) })
	// mavenQualifier matches a word in a version, and the number after it. It skips the hash of a commit.
	mavenQualifier = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[.+-][vg]?[\da-f_]{7,}\b|([a-z]+)(\d*)`)
	})

	prereleaseWords = []string{
		"alpha", "beta", "milestone", "rc", "cr", "snapshot", "ea", "eap", "pre", "preview", "pr", "dev", "nightly",
	}
	// releaseWords mark an ordinary release. Guava's "jre" is among them, because its older releases have no qualifier.
	releaseWords = []string{"final", "ga", "release", "sp", "sr", "v", "r", "incubating", "jre"}
)

func isMavenVersion(s string) bool {
	_, err := semver.Maven.Parse(s)
	return err == nil && mavenVersion().MatchString(s)
}

// mavenQualifiers returns whether a version is a prerelease, and the words that name its variant.
func mavenQualifiers(version string) (isPrerelease bool, variant []string) {
	for _, match := range mavenQualifier().FindAllStringSubmatch(strings.ToLower(version), -1) {
		switch word, number := match[1], match[2]; {
		case slices.Contains(prereleaseWords, word), number != "" && (word == "a" || word == "b" || word == "m"):
			isPrerelease = true
		case number != "" && (word == "jre" || word == "jdk" || word == "java"):
			variant = append(variant, word+number)
		case word != "" && !slices.Contains(releaseWords, word):
			variant = append(variant, word)
		}
	}
	return isPrerelease, variant
}

func isMavenPrerelease(version string) bool {
	isPrerelease, _ := mavenQualifiers(version)
	return isPrerelease
}

func mavenVariant(version string) string {
	const dateLength = len("20060102")
	if !versionForm.MatchString(version) {
		return "" // The words of a version such as Hoxton.SR1 take the place of its numbers.
	}
	_, variant := mavenQualifiers(version)
	// Many libraries have an ancient release that is named after its date, and that sorts above all the others.
	if len(splitVersion(version).major) >= dateLength {
		variant = append(variant, "dated")
	}
	return strings.Join(variant, "-")
}
