package ciconfig

import (
	"cmp"
	"slices"
	"strings"
)

var circleParameter = lazyRegexp(`<<\s*([\w.-]+)\s*>>`)

func (r *reader) readCircleCI() {
	file := r.find(".circleci", "config.yml", "config.yaml")
	root := r.yaml(file)
	jobs := root.get("jobs")
	for _, name := range jobs.keys {
		settings := jobs.get(name)
		if isDeliveryName(name) || settings.has("macos") {
			continue
		}
		executor := settings.get("executor")
		settings = root.get("executors", cmp.Or(executor.get("name").text, executor.text)).merged(settings)
		c := circleJob{job: r.newJob(file), commands: root.get("commands"), parameters: circleDefaults(settings)}
		for i, image := range settings.get("docker").items {
			env := c.expandAll(image.get("environment"))
			if i == 0 {
				c.env = env
				continue
			}
			c.addContainer(container{
				hosts:   image.get("name").texts(),
				image:   c.expand(image.get("image").text),
				env:     env,
				command: strings.Join(image.get("command").texts(), " "),
			})
		}
		c.env = c.env.with(c.expandAll(settings.get("environment")))
		c.readSteps(settings, 0)
		c.finish()
	}
}

func circleDefaults(settings node) variables {
	parameters := variables{}
	for _, name := range settings.get("parameters").keys {
		if parameter := settings.get("parameters", name); parameter.has("default") {
			parameters[name] = parameter.get("default").text
		}
	}
	return parameters
}

// circleJob reads one job of CircleCI.
type circleJob struct {
	*job
	// commands are the reusable commands that the file defines.
	commands   node
	parameters variables
	// dir is the job's working directory, from the repository's root.
	dir string
}

func (c circleJob) expand(s string) string {
	return circleParameter().ReplaceAllStringFunc(s, func(match string) string {
		name := strings.TrimPrefix(strings.Trim(match, "<> \t"), "parameters.")
		if !c.parameters.has(name) {
			return unknown
		}
		return c.parameters[name]
	})
}

func (c circleJob) expandAll(n node) variables {
	values := n.variables()
	for name, value := range values {
		values[name] = bounded(c.expand(value))
	}
	return values
}

// readSteps reads the steps of a job or of a reusable command.
func (c circleJob) readSteps(settings node, depth int) {
	for _, item := range settings.get("steps").items {
		name := slices.Concat(item.keys, []string{item.text})[0]
		arguments := item.get(name)
		switch c.reader.scripts++; {
		case name == "checkout" && arguments.has("path"):
			c.dir, _ = strings.CutPrefix(settings.get("working_directory").text+"/", arguments.get("path").text+"/")
		case name == "run" && arguments.get("when").text != "on_fail":
			c.run(step{
				script: c.expand(cmp.Or(arguments.get("command").text, arguments.text)),
				dir:    join(c.dir, c.expand(arguments.get("working_directory").text)),
				env:    c.expandAll(arguments.get("environment")),
			})
		case c.commands.has(name) && depth < maxDepth && c.reader.scripts < maxScripts:
			inner := c
			inner.parameters = circleDefaults(c.commands.get(name)).with(c.expandAll(arguments))
			inner.readSteps(c.commands.get(name), depth+1)
		}
	}
}
