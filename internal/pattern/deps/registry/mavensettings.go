package registry

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/pattern/deps/maven"
	"pawl/internal/toolchain"
)

// centralID is Maven's name for its default repository.
const centralID = "central"

var errNoMavenRepository = errors.New("your settings.xml blocks every repository that could have it")

// mavenRepository is a repository to ask, after the user's mirrors have been applied.
type mavenRepository struct {
	maven.Repository
	authorization string
	// isPublic means that the repository is a well-known public one, or takes the place of one.
	isPublic bool
	// fromUser means that the URL comes from the user's own settings.
	fromUser bool
}

// usableFor returns the repositories that may have a version.
func usableFor(repositories []mavenRepository, version string) []mavenRepository {
	return slices.DeleteFunc(slices.Clone(repositories), func(r mavenRepository) bool {
		return r.SnapshotsOnly && !isSnapshot(version)
	})
}

// mavenSettings is the settings.xml that package toolchain makes from the user's files, and that setup gets too.
type mavenSettings struct {
	XMLName xml.Name      `xml:"settings"`
	Mirrors []mavenMirror `xml:"mirrors>mirror"`
	Servers []struct {
		ID       string `xml:"id"`
		Username string `xml:"username"`
		Password string `xml:"password"`
		Headers  []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
		} `xml:"configuration>httpHeaders>property"`
	} `xml:"servers>server"`
	Profiles []struct {
		ID           string                    `xml:"id"`
		IsDefault    string                    `xml:"activation>activeByDefault"`
		Repositories []maven.RepositoryElement `xml:"repositories>repository"`
	} `xml:"profiles>profile"`
	ActiveProfiles []string `xml:"activeProfiles>activeProfile"`

	// expand trims a value and replaces the one reference that only Maven resolves.
	expand func(string) string
}

type mavenMirror struct {
	ID      string `xml:"id"`
	URL     string `xml:"url"`
	Of      string `xml:"mirrorOf"`
	Blocked string `xml:"blocked"`
}

func readMavenSettings(s Settings) (*mavenSettings, error) {
	// Going on without the settings would send the names of private packages to Maven Central.
	if problem := s.file(toolchain.MavenError); problem != "" {
		return nil, errors.New(strings.TrimSpace(problem))
	}
	settings := &mavenSettings{expand: func(value string) string {
		return strings.ReplaceAll(strings.TrimSpace(value), "${user.home}", s.User["HOME"])
	}}
	if source := s.file(toolchain.MavenSettings); strings.TrimSpace(source) != "" {
		if err := maven.Decode(source, settings); err != nil {
			return nil, fmt.Errorf("your settings.xml is not valid: %w", err)
		}
	}
	return settings, nil
}

// mavenRepositories returns the repositories of the user's active profiles, then those that a build declares, and then
// Maven Central. The private ones come first.
func (c *Client) mavenRepositories(declared []maven.Repository) ([]mavenRepository, error) {
	settings, err := c.mavenSettings()
	if err != nil {
		return nil, err
	}
	all := settings.repositories()
	for _, r := range declared {
		// A repository's files must not make Pawl read the user's disk.
		if strings.HasPrefix(r.URL, "https://") || strings.HasPrefix(r.URL, "http://") {
			all = append(all, mavenRepository{Repository: r})
		}
	}
	if !slices.ContainsFunc(all, func(r mavenRepository) bool { return r.ID == centralID && !r.SnapshotsOnly }) {
		all = append(all, mavenRepository{Repository: maven.Repository{ID: centralID, URL: maven.CentralURL}})
	}
	var private, public []mavenRepository
	for _, r := range all {
		r, isBlocked := settings.mirrored(r)
		if r.fromUser {
			c.settings.allowPrivate(r.URL)
		}
		// A login belongs to the ID of a repository, and a build can give that ID to any URL.
		if r.fromUser || c.settings.isUserRegistry(r.URL) && settings.isOwnHost(r) {
			r.authorization = cmp.Or(settings.authorization(r.ID), c.settings.netrcAuth(r.URL))
		}
		switch {
		case isBlocked:
		case r.isPublic:
			public = append(public, r)
		default:
			private = append(private, r)
		}
	}
	// One mirror may stand for both kinds, and then nothing tells its private packages from the public ones.
	private = slices.DeleteFunc(private, func(r mavenRepository) bool {
		return slices.ContainsFunc(public, func(other mavenRepository) bool { return sameURL(r.URL, other.URL) })
	})
	return slices.Compact(append(private, public...)), nil
}

// repositories returns the repositories of the active profiles.
func (s *mavenSettings) repositories() (all []mavenRepository) {
	for _, profile := range s.Profiles {
		isListed := func(id string) bool { return s.expand(id) == s.expand(profile.ID) }
		if s.expand(profile.IsDefault) != "true" && !slices.ContainsFunc(s.ActiveProfiles, isListed) {
			continue
		}
		for _, element := range profile.Repositories {
			all = append(all, mavenRepository{Repository: element.Repository(s.expand), fromUser: true})
		}
	}
	return all
}

// isOwnHost reports whether the settings leave it open where the login for a repository's ID goes, or send that login
// to the repository's host themselves. It is false for a public repository.
func (s *mavenSettings) isOwnHost(r mavenRepository) bool {
	bound := s.repositories()
	for _, mirror := range s.Mirrors {
		bound = append(bound, mavenRepository{Repository: maven.Repository{ID: s.expand(mirror.ID), URL: mirror.URL}})
	}
	return !maven.IsPublic(r.URL) && !slices.ContainsFunc(bound, func(other mavenRepository) bool {
		return other.ID == r.ID && hostOf(s.expand(other.URL)) != hostOf(r.URL)
	})
}

func hostOf(rawURL string) string {
	if parsed, err := url.Parse(rawURL); err == nil {
		return parsed.Host
	}
	return ""
}

// mirrored returns the repository that is asked in place of r, and whether the user has blocked it.
func (s *mavenSettings) mirrored(r mavenRepository) (_ mavenRepository, isBlocked bool) {
	r.isPublic = r.ID == centralID || maven.IsPublic(r.URL)
	// A mirror of exactly this repository takes precedence over those with patterns.
	i := slices.IndexFunc(s.Mirrors, func(m mavenMirror) bool { return s.expand(m.Of) == r.ID })
	if i < 0 {
		i = slices.IndexFunc(s.Mirrors, func(m mavenMirror) bool { return mirrorMatches(m.Of, r.Repository) })
	}
	if i < 0 {
		return r, false
	}
	mirror := s.Mirrors[i]
	r.ID, r.URL, r.fromUser = s.expand(mirror.ID), s.expand(mirror.URL), true
	return r, s.expand(mirror.Blocked) == "true"
}

// mirrorMatches reports whether the mirrorOf of a mirror selects a repository.
func mirrorMatches(mirrorOf string, r maven.Repository) (matches bool) {
	host, _, _ := strings.Cut(hostOf(r.URL), ":")
	isExternal := host != "" && host != "localhost" && host != "127.0.0.1"
	for pattern := range strings.SplitSeq(mirrorOf, ",") {
		switch strings.TrimSpace(pattern) {
		case "":
		case "!" + r.ID:
			return false
		case r.ID:
			return true
		case "*":
			matches = true
		case "external:*":
			matches = matches || isExternal
		case "external:http:*":
			matches = matches || isExternal && strings.HasPrefix(r.URL, "http:")
		}
	}
	return matches
}

// authorization returns the Authorization header for the server with an ID, or "" if the settings have none.
func (s *mavenSettings) authorization(id string) string {
	for _, server := range s.Servers {
		if id == "" || s.expand(server.ID) != id {
			continue
		}
		for _, header := range server.Headers {
			if strings.EqualFold(s.expand(header.Name), "Authorization") {
				return s.expand(header.Value)
			}
		}
		return fetch.BasicAuth(s.expand(server.Username), s.expand(server.Password))
	}
	return ""
}
