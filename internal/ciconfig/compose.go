package ciconfig

import (
	"slices"
	"strings"
)

var (
	composeUp   = lazyRegexp(`^(docker|podman)[ -]compose( \S+)* (up|start)( |$)`)
	composeFile = lazyRegexp(`(?i)^((tests?|\.?ci|docker)/)?(docker-)?compose([.-](tests?|testing|ci))?\.ya?ml$`)
	forTests    = lazyRegexp(`(?i)test|\bci\b`)
)

// composeContainers returns the containers that `docker compose up` starts.
func (r *reader) composeContainers(c call) []container {
	var files, names []string
	started := false
	for i, word := range c.words {
		switch {
		case i > 0 && (c.words[i-1] == "-f" || c.words[i-1] == "--file"):
			files = append(files, join(c.dir, word))
		case word == "up" || word == "start":
			started = true
		case started && variableName().MatchString(strings.ReplaceAll(word, "-", "_")) && word[0] != '-':
			names = append(names, word)
		}
	}
	if files == nil {
		for _, suffix := range []string{"", ".override"} {
			a, b := "compose"+suffix, "docker-compose"+suffix
			if file := r.find(c.dir, a+".yaml", a+".yml", b+".yaml", b+".yml"); file != "" {
				files = append(files, file)
			}
		}
	}
	return r.readCompose(files, names)
}

// readCompose returns the named containers of a set of Compose files, or all of them if there are no names.
func (r *reader) readCompose(files, names []string) []container {
	if len(files) == 0 {
		return nil
	}
	var services node
	for _, file := range files {
		if more := r.yaml(file).get("services"); more.keys != nil {
			services = services.merged(more)
		}
	}
	expand := variables{}.expand // Only the defaults of variables are known.
	var containers []container
	for _, name := range services.keys {
		s := services.get(name)
		if s.has("build") || !s.has("image") || names != nil && !slices.Contains(names, name) {
			continue
		}
		c := container{
			hosts:   []string{name},
			image:   expand(s.get("image").text),
			env:     s.get("environment").variables(),
			command: expand(strings.Join(s.get("command").texts(), " ")),
			file:    files[0],
		}
		for key, value := range c.env {
			c.env[key] = expand(value)
		}
		for _, port := range s.get("ports").items {
			if port.keys != nil {
				port.text = port.get("published").text + ":" + port.get("target").text
			}
			c.ports = append(c.ports, expand(port.text))
		}
		containers = append(containers, c)
	}
	return containers
}

// readUnusedCompose reads the Compose files that no job or task has started. Unless its name says that a file is for
// the tests, it may well be for deployment.
func (r *reader) readUnusedCompose() {
	for _, file := range r.files.Paths {
		isKnown := slices.ContainsFunc(r.found.Services, func(s Service) bool { return s.File == file })
		if isKnown || !composeFile().MatchString(file) {
			continue
		}
		for _, c := range r.readCompose([]string{file}, nil) {
			s := c.service(nil)
			s.File, s.Used = file, forTests().MatchString(file)
			hasServer := slices.ContainsFunc(r.found.Services, func(known Service) bool { return known.Server == s.Server })
			if s.Server != "" && !hasServer {
				r.addService(s)
			}
		}
	}
}
