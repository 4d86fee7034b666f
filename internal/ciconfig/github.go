package ciconfig

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

var (
	workflowFile = lazyRegexp(`(?i)^\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml$`)
	otherSystem  = lazyRegexp(`(?i)windows|macos`)
)

// readWorkflows reads the workflows of GitHub, Gitea and Forgejo, which have one format.
func (r *reader) readWorkflows() {
	for _, file := range r.files.Paths {
		if workflowFile().MatchString(file) && checksChanges(r.yaml(file).get("on")) {
			r.readWorkflow(file, nil, 0)
		}
	}
}

// checksChanges reports whether a workflow's triggers include ordinary changes, and not only tags or a schedule.
func checksChanges(on node) bool {
	events := slices.Concat(on.keys, on.texts())
	push := on.get("push")
	onlyTags := push.has("tags") && !push.has("branches") && !push.has("branches-ignore")
	return len(events) == 0 || slices.ContainsFunc(events, func(event string) bool {
		return event == "push" && !onlyTags || event == "pull_request" || event == "merge_group"
	})
}

// readWorkflow reads one workflow. inputs are those of its caller, if it has one.
func (r *reader) readWorkflow(file string, inputs variables, depth int) {
	workflow := r.yaml(file)
	inputs = defaults(workflow.get("on", "workflow_call", "inputs")).with(inputs)
	jobs := workflow.get("jobs")
	for _, name := range jobs.keys {
		settings := jobs.get(name)
		if isDeliveryName(name) {
			continue
		}
		for _, matrix := range githubMatrix(settings.get("strategy", "matrix")) {
			if r.scripts++; r.scripts > maxScripts {
				return
			}
			g := githubJob{job: r.newJob(file), matrix: matrix, inputs: inputs, depth: depth}
			g.isMatrixUnknown = settings.get("strategy", "matrix").text != ""
			g.read(workflow, settings)
		}
	}
}

// defaults returns the default value of each declared input.
func defaults(declared node) variables {
	inputs := variables{}
	for _, name := range declared.keys {
		inputs[name] = declared.get(name, "default").text
		if input := declared.get(name); input.get("required").text == "true" && !input.has("default") {
			inputs[name] = unknown
		}
	}
	return inputs
}

// githubJob reads a job for one combination of its matrix.
type githubJob struct {
	*job
	matrix node
	// isMatrixUnknown is true if an expression makes the matrix.
	isMatrixUnknown bool
	inputs          variables
	depth           int
	// checkout is the path to which the job checks the repository out, if that is not the workspace.
	checkout string
}

func (g *githubJob) lookUp(keys []string) string {
	switch name := strings.ToLower(strings.Join(keys, ".")); {
	case keys[0] == "matrix" && !g.isMatrixUnknown:
		value := g.matrix.get(keys[1:]...)
		if value.items != nil || value.keys != nil || strings.Contains(g.matrix.get(keys[1]).text, "${{") {
			return unknown
		}
		return value.text
	case keys[0] == "env" && g.env.has(keys[1]):
		return g.env[keys[1]]
	case keys[0] == "inputs" && g.inputs.has(keys[1]):
		return g.inputs[keys[1]]
	case name == "runner.os":
		return "Linux"
	case name == "github.workspace":
		return workspace
	case len(keys) == 5 && keys[0] == "job" && keys[3] == "ports":
		return keys[4] // A sidecar listens on the service's own port.
	default:
		return unknown
	}
}

func (g *githubJob) expand(s string) string { return contexts(g.lookUp).expand(s) }

func (g *githubJob) expandAll(n node) variables {
	values := n.variables()
	for name, value := range values {
		values[name] = bounded(g.expand(value))
	}
	return values
}

func (g *githubJob) isSkipped(settings node) bool {
	return isFalse(contexts(g.lookUp).condition(settings.get("if").text))
}

func (g *githubJob) mayFail(settings node) bool {
	return !isFalse(g.expand(settings.get("continue-on-error").text))
}

func (g *githubJob) read(workflow, settings node) {
	if g.isSkipped(settings) || otherSystem().MatchString(g.expand(strings.Join(settings.get("runs-on").texts(), " "))) {
		return
	}
	if uses := settings.get("uses").text; uses != "" {
		if local, ok := strings.CutPrefix(uses, "./"); !ok {
			g.noteRemote(uses)
		} else if g.depth < maxDepth {
			g.reader.readWorkflow(local, g.expandAll(settings.get("with")), g.depth+1)
		}
		return
	}
	for _, env := range []node{workflow.get("env"), settings.get("env"), settings.get("container", "env")} {
		g.env = g.env.with(g.expandAll(env))
	}
	services := settings.get("services")
	for _, name := range services.keys {
		s := services.get(name)
		g.addContainer(container{
			hosts:   []string{name},
			image:   g.expand(cmp.Or(s.get("image").text, s.text)),
			ports:   strings.Fields(g.expand(strings.Join(s.get("ports").texts(), " "))),
			env:     g.expandAll(s.get("env")),
			command: g.expand(s.get("command").text),
		})
	}
	const key = "working-directory"
	dir := cmp.Or(settings.get("defaults", "run", key).text, workflow.get("defaults", "run", key).text)
	g.readSteps(settings.get("steps"), dir, g.mayFail(settings))
	g.finish()
}

func (g *githubJob) readSteps(steps node, defaultDir string, mayFail bool) {
	for _, settings := range steps.items {
		if g.isSkipped(settings) {
			continue
		}
		s := step{env: g.expandAll(settings.get("env")), mayFail: mayFail || g.mayFail(settings)}
		if uses := settings.get("uses").text; uses != "" {
			g.readAction(uses, g.expandAll(settings.get("with")), s)
			continue
		}
		if shell := settings.get("shell").text; shell != "" && !strings.HasPrefix(shell, "bash") && shell != "sh" {
			continue
		}
		outer := g.env
		g.env = outer.with(s.env)
		s.script = g.expand(settings.get("run").text)
		s.dir = g.repoDir(g.expand(cmp.Or(settings.get("working-directory").text, defaultDir)))
		g.env = outer
		g.run(s)
	}
}

// repoDir turns a working directory into a path from the repository's root.
func (g *githubJob) repoDir(dir string) string {
	dir = join("", dir)
	if rest, ok := strings.CutPrefix(dir+"/", g.checkout+"/"); ok && g.checkout != "" {
		return join("", rest)
	}
	return dir
}

func (g *githubJob) readAction(uses string, with variables, s step) {
	name, _, _ := strings.Cut(strings.ToLower(uses), "@")
	if _, rest, isURL := strings.Cut(name, "://"); isURL {
		_, name, _ = strings.Cut(rest, "/")
	}
	if local, ok := strings.CutPrefix(uses, "./"); ok {
		file := g.reader.find(path.Clean(local), "action.yml", "action.yaml")
		if g.reader.scripts++; g.depth < maxDepth && g.reader.scripts < maxScripts {
			action := g.reader.yaml(file)
			inner := *g
			inner.inputs = defaults(action.get("inputs")).with(with)
			inner.depth++
			inner.readSteps(action.get("runs", "steps"), "", s.mayFail)
		}
		return
	}
	if name == "actions/checkout" && !with.has("repository") {
		g.checkout = join("", with["path"])
	}
	if c, ok := actionContainer(name, with); ok {
		g.addContainer(c)
	}
	if s.script = actionScript(name, with); s.script != "" {
		s.dir = g.repoDir(cmp.Or(with["working-directory"], with["working_directory"], with["workdir"]))
		g.run(s)
	} else if _, action, _ := strings.Cut(name, "/"); kindOfName(path.Base(action)) != "" {
		g.noteRemote(uses)
	}
}

func (g *githubJob) noteRemote(uses string) {
	name, _, _ := strings.Cut(uses, "@")
	if !isDeliveryName(path.Base(name)) && !isReportAction(path.Base(name)) {
		g.reader.note(g.file, "the commands of "+name+" are in another repository, so they are not known")
	}
}
