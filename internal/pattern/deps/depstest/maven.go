package depstest

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"
)

// serveMaven serves the layout of a Maven 2 repository, in which a group's dots become slashes:
//
//	GROUP/ARTIFACT/maven-metadata.xml
//	GROUP/ARTIFACT/VERSION/ARTIFACT-VERSION.pom
//	GROUP/ARTIFACT/VERSION/ARTIFACT-VERSION-sources.jar
func (s *Server) serveMaven(header http.Header, rest string) []byte {
	dir, file := path.Dir(rest), path.Base(rest)
	if file == "maven-metadata.xml" {
		return mavenMetadata(s.mavenReleases(dir))
	}
	for _, r := range s.mavenReleases(path.Dir(dir)) {
		group, artifact, _ := strings.Cut(r.name, ":")
		if path.Base(dir) == r.version && file == artifact+"-"+r.version+"-sources.jar" && r.has("file") {
			return Zip("", r.files(map[string]string{"META-INF/MANIFEST.MF": "Manifest-Version: 1.0\n"}))
		}
		if path.Base(dir) != r.version || file != artifact+"-"+r.version+".pom" {
			continue
		}
		if published, err := time.Parse(time.RFC3339, r.time()); err == nil {
			header.Set("Last-Modified", published.Format(http.TimeFormat))
		}
		return fmt.Appendf(nil, "<project><modelVersion>4.0.0</modelVersion><groupId>%s</groupId>"+
			"<artifactId>%s</artifactId><version>%s</version><packaging>pom</packaging>%s</project>",
			group, artifact, r.version, r.get("pom"))
	}
	return nil
}

// mavenReleases returns the releases in an artifact's directory.
func (s *Server) mavenReleases(dir string) []release {
	return s.releases[key{"maven", strings.ReplaceAll(path.Dir(dir), "/", ".") + ":" + path.Base(dir)}]
}

// mavenMetadata lists releases in the order of their publication. As in Maven Central, the latest is simply the last.
func mavenMetadata(releases []release) []byte {
	if len(releases) == 0 {
		return nil
	}
	var (
		versions strings.Builder
		updated  time.Time
	)
	for _, r := range releases {
		fmt.Fprintf(&versions, "<version>%s</version>", r.version)
		if published, err := time.Parse(time.RFC3339, r.time()); err == nil && published.After(updated) {
			updated = published
		}
	}
	last := releases[len(releases)-1]
	group, artifact, _ := strings.Cut(last.name, ":")
	return fmt.Appendf(nil, `<?xml version="1.0" encoding="UTF-8"?><metadata><groupId>%s</groupId>`+
		"<artifactId>%s</artifactId><versioning><latest>%s</latest><release>%[3]s</release><versions>%s</versions>"+
		"<lastUpdated>%s</lastUpdated></versioning></metadata>",
		group, artifact, last.version, versions.String(), updated.Format("20060102150405"))
}
