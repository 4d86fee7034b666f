package ciconfig

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Server is a kind of service.
type Server string

// The servers that are recognized.
const (
	Redis      Server = "redis"
	Valkey     Server = "valkey"
	PostgreSQL Server = "postgres"
)

// Service is a server that runs beside the tests.
type Service struct {
	// Server is empty if the image is not recognized.
	Server Server
	Image  string
	// File is where the service was found.
	File string
	// Used is false if nothing shows that the tests use the service.
	Used bool
	// Port is where the tests expect the service.
	Port int
	// Password is the one that Redis or Valkey is to require, if any.
	Password string
	// User and Databases are what PostgreSQL is to create. Each may be empty.
	User      string
	Databases []string
	// Env has the variables by which the tests find the service. Their host is the loopback address.
	Env map[string]string
}

// server describes how to recognize a server.
type server struct {
	name Server
	port int
	// images are the starts of the names of its images and packages.
	images []string
	// variable matches the names of the variables that concern it.
	variable func() *regexp.Regexp
}

var (
	redisVariable = lazyRegexp(`(?i)redis|valkey`)

	servers = []server{
		{Redis, 6379, []string{"redis"}, redisVariable},
		{Valkey, 6379, []string{"valkey"}, redisVariable},
		{
			PostgreSQL, 5432,
			[]string{"postgres", "postgis", "pgvector", "timescaledb"},
			lazyRegexp(`(?i)postgres|(^|_)pg|database|(^|_)(db|dsn|sql)(_|$)`),
		},
	}
	// companion matches the images that are named after a server and are something else.
	companion = lazyRegexp(`exporter|commander|insight|admin|client|tools|cluster|sentinel|postgrest|-dev$`)
)

func serverOf(image string) server {
	name, _, _ := strings.Cut(path.Base(strings.ToLower(image)), ":")
	for _, s := range servers {
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		if slices.ContainsFunc(s.images, hasPrefix) && !companion().MatchString(name) {
			return s
		}
	}
	return server{}
}

// container is a service as a file declares it.
type container struct {
	// hosts are the names under which a job reaches the container.
	hosts []string
	image string
	// ports are in Docker's form, [[ADDRESS:]PUBLISHED:]PORT.
	ports []string
	// port, if set, is the port on the job's own machine.
	port    string
	env     variables
	command string
	// file is set if the container is not declared in the job's own file.
	file string
}

func (j *job) addContainer(c container) {
	if c.image != "" && !strings.HasPrefix(c.image, "docker:") {
		j.containers = append(j.containers, c)
	}
}

// findContainers records the services that a command starts.
func (j *job) findContainers(c call) {
	line := flat(c.words)
	switch {
	case composeUp().MatchString(line):
		j.containers = append(j.containers, j.reader.composeContainers(c)...)
	case strings.HasPrefix(line, "docker run "):
		if started := dockerRun(c.words[2:]); started.image != "" {
			j.addContainer(started)
		}
	case startsDaemon().MatchString(line):
		for _, word := range c.words {
			if serverOf(word).name != "" && !strings.Contains(word, "/") {
				j.addContainer(container{image: word, command: line})
			}
		}
	}
}

var startsDaemon = lazyRegexp(`^((systemctl (re)?start|service \S+ (re)?start)( |$)|(redis|valkey)-server( --\w|$)|` +
	`(apt|apt-get)( -\S+)* install( \S+)* redis(-server)?( |$))`)

// dockerRun returns the recognized server that `docker run` starts with the given arguments.
func dockerRun(args []string) container {
	c := container{env: variables{}}
	for i := 0; i < len(args); i++ {
		flag, value, hasValue := strings.Cut(args[i], "=")
		takesValue := []string{"-p", "--publish", "-e", "--env", "--name", "-v", "--volume", "--network", "--health-cmd"}
		if !hasValue && slices.Contains(takesValue, flag) && i+1 < len(args) {
			i++
			value = args[i]
		}
		switch {
		case flag == "-p" || flag == "--publish":
			c.ports = append(c.ports, value)
		case flag == "-e" || flag == "--env":
			name, content, _ := strings.Cut(value, "=")
			c.env[name] = strings.ReplaceAll(content, dynamic, unknown)
		case !strings.HasPrefix(flag, "-") && serverOf(flag).name != "":
			c.image, c.command = flag, strings.Join(args[i+1:], " ")
			return c
		}
	}
	return c
}

var (
	portArgument     = lazyRegexp(`(?:^| )(?:--port|-p)[ =](\d+)`)
	passwordArgument = lazyRegexp(`--requirepass[ =]["']?([^\s"']+)`)
	hostVariable     = lazyRegexp(`(?i)host|server|addr`)
)

// service resolves a container. env has the variables of the tests that use it.
func (c container) service(env variables) Service {
	kind := serverOf(c.image)
	s := Service{Server: kind.name, Image: strings.ReplaceAll(c.image, unknown, "…")}
	if kind.name == "" {
		return s
	}
	if kind.name == PostgreSQL {
		s.User = c.setting("POSTGRES_USER", "POSTGRESQL_USERNAME")
		s.Databases = strings.Fields(cmp.Or(c.setting("POSTGRES_DB", "POSTGRESQL_DATABASE"), s.User))
	} else if match := passwordArgument().FindStringSubmatch(c.command); match != nil && isLiteral(match[1]) {
		s.Password = match[1]
	} else {
		s.Password = c.setting("REDIS_PASSWORD", "VALKEY_PASSWORD")
	}

	own := strconv.Itoa(kind.port)
	if match := portArgument().FindStringSubmatch(c.command); match != nil {
		own = match[1]
	}
	port, byName := cmp.Or(c.port, c.published(own)), false
	s.Env = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		value := c.onLoopback(name, env[name])
		byName = byName || value != env[name]
		isRelated := value != env[name] || kind.variable().MatchString(name) || strings.Contains(value, ":"+port)
		if isRelated && isPortable(name, value) && !strings.Contains(value, workspace) && !strings.Contains(value, "${{") {
			s.Env[name] = value
		}
	}
	if byName {
		port = own // A job that names the container does not go through a published port.
	}
	if number, err := strconv.ParseUint(port, 10, 16); err == nil && number > 0 {
		s.Port = int(number)
	} else {
		s.Port = kind.port
	}
	return s
}

// setting returns the first of the named variables whose value is known, or "".
func (c container) setting(names ...string) string {
	for _, name := range names {
		if value := c.env[name]; value != "" && isLiteral(value) {
			return value
		}
	}
	return ""
}

// published returns the port on the job's machine that leads to one of the container's ports.
func (c container) published(own string) string {
	for _, mapping := range c.ports {
		parts := strings.Split(strings.TrimSuffix(mapping, "/tcp"), ":")
		if n := len(parts); n > 1 && parts[n-1] == own && parts[n-2] != "" {
			return parts[n-2]
		}
	}
	return own
}

// onLoopback replaces the container's name with the loopback address wherever a variable uses it as a host.
func (c container) onLoopback(name, value string) string {
	const loopback = "127.0.0.1"
	for _, host := range c.hosts {
		if value == host && hostVariable().MatchString(name) {
			return loopback
		}
		if !strings.Contains(value, host) {
			continue
		}
		// In postgres://postgres:1234@postgres:5432/postgres, only the third is the host.
		start := strings.LastIndex(value, "@") + 1
		pattern, err := regexp.Compile(`(//|\(|(?i:host|server)=)` + regexp.QuoteMeta(host) + `([:/?;) ]|$)|^` +
			regexp.QuoteMeta(host) + `(:\d)`)
		if rest, ok := strings.CutPrefix(value[start:], host); ok && start > 0 && (rest == "" || rest[0] == '/') {
			value = value[:start] + loopback + rest
		} else if err == nil {
			value = value[:start] + pattern.ReplaceAllString(value[start:], "${1}"+loopback+"${2}${3}")
		}
	}
	return value
}

// addService records a service, unless an earlier one has its port. It then only adds the variables that are new.
func (r *reader) addService(s Service) {
	for i, known := range r.found.Services {
		if known.Port != s.Port || s.Server == "" && known.Image != s.Image {
			continue
		}
		if known.Server == s.Server && s.Server != "" {
			r.found.Services[i].Env = variables(s.Env).with(known.Env)
		}
		return
	}
	r.found.Services = append(r.found.Services, s)
}
