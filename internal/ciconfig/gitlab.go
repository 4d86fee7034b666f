package ciconfig

import (
	"cmp"
	"slices"
	"strings"

	"pawl/internal/glob"
)

// gitlabKeywords are the keys of a pipeline that are not jobs.
var gitlabKeywords = []string{
	"default", "include", "stages", "variables", "workflow", "image", "services", "cache", "before_script",
	"after_script", "pages",
}

// gitlabPipeline is a GitLab pipeline together with the files that it includes.
type gitlabPipeline struct {
	reader *reader
	root   node
	// fileOf holds the file that defines each key of the root.
	fileOf map[string]string
	read   map[string]bool
	// budget is the number of templates and references that may still be followed.
	budget int
}

func (r *reader) readGitLab() {
	file := r.find("", ".gitlab-ci.yml", ".gitlab-ci.yaml")
	if file == "" {
		return
	}
	p := gitlabPipeline{reader: r, fileOf: map[string]string{}, read: map[string]bool{}, budget: maxNodes}
	p.include(file)
	for _, name := range p.root.keys {
		if strings.HasPrefix(name, ".") || slices.Contains(gitlabKeywords, name) || isDeliveryName(name) {
			continue
		}
		settings := p.extended(name, 0)
		if !gitlabChecksChanges(settings) {
			continue
		}
		combinations := []node{{}}
		if matrix := settings.get("parallel", "matrix").items; matrix != nil {
			combinations = nil
			for _, axes := range matrix[:min(len(matrix), maxCombinations)] {
				combinations = append(combinations, product(axes)...)
			}
		}
		for _, combination := range combinations {
			p.readJob(p.fileOf[name], settings, combination.variables())
		}
	}
}

// include merges a file, and the repository's files that it includes, into the pipeline.
func (p *gitlabPipeline) include(file string) {
	if p.read[file] {
		return
	}
	p.read[file] = true
	document := p.reader.yaml(file)
	for _, entry := range document.get("include").list() {
		local := cmp.Or(entry.get("local").text, entry.text)
		if local == "" || strings.Contains(local, "://") {
			p.reader.note(file, "it includes jobs from elsewhere, whose commands are not known")
			continue
		}
		for _, included := range p.reader.files.Paths {
			if glob.Match([]string{join("", strings.TrimPrefix(local, "/"))}, included) {
				p.include(included)
			}
		}
	}
	for _, key := range document.keys {
		p.fileOf[key] = file
		p.root.set(key, p.root.get(key).merged(document.get(key)))
	}
}

// extended returns a job with all that it inherits through `extends`.
func (p *gitlabPipeline) extended(name string, depth int) node {
	settings := p.root.get(name)
	var inherited node
	for _, parent := range settings.get("extends").texts() {
		if p.budget--; depth < maxDepth && p.budget > 0 && p.root.has(parent) {
			inherited = inherited.merged(p.extended(parent, depth+1))
		}
	}
	return inherited.merged(settings)
}

// flatten returns the items of nested lists, with each !reference resolved.
func (p *gitlabPipeline) flatten(n node, depth int) []node {
	if p.budget--; depth > maxDepth || p.budget < 0 {
		return nil
	}
	if keys := n.texts(); n.isReference && len(keys) > 0 {
		return p.flatten(p.extended(keys[0], 0).get(keys[1:]...), depth+1)
	}
	if n.items == nil {
		return n.list()
	}
	var items []node
	for _, item := range n.items {
		items = append(items, p.flatten(item, depth+1)...)
	}
	return items
}

// gitlabChecksChanges reports whether a job runs by itself for ordinary changes.
func gitlabChecksChanges(job node) bool {
	isRare := func(when string) bool { return when == "manual" || when == "never" }
	only, rules := job.get("only").texts(), job.get("rules").items
	isOrdinaryRef := func(ref string) bool { return ref != "tags" && ref != "schedules" }
	isOrdinaryRule := func(rule node) bool {
		condition := rule.get("if").text
		forRelease := condition == "$CI_COMMIT_TAG" || strings.HasSuffix(condition, `== "schedule"`)
		return !isRare(rule.get("when").text) && !forRelease
	}
	return !job.has("environment") && !job.has("release") && !isDeliveryName(job.get("stage").text) &&
		!isRare(job.get("when").text) && (only == nil || slices.ContainsFunc(only, isOrdinaryRef)) &&
		(rules == nil || slices.ContainsFunc(rules, isOrdinaryRule))
}

func (p *gitlabPipeline) readJob(file string, settings node, matrix variables) {
	inherited := func(key string) []node {
		for _, from := range []node{settings, p.root.get("default"), p.root} {
			if from.has(key) {
				return p.flatten(from.get(key), 0)
			}
		}
		return nil
	}
	j := p.reader.newJob(file)
	declared := p.root.get("variables").variables().with(settings.get("variables").variables()).with(matrix)
	for name, value := range declared {
		declared[name] = gitlabInput().ReplaceAllString(value, unknown)
	}
	j.env = declared.resolved(variables{"CI_PROJECT_DIR": workspace})
	for _, service := range inherited("services") {
		image := j.env.expand(cmp.Or(service.get("name").text, service.text))
		repository, _, _ := strings.Cut(image, ":")
		hosts := strings.FieldsFunc(service.get("alias").text, func(c rune) bool { return c == ',' || c == ' ' })
		j.addContainer(container{
			hosts:   append(hosts, strings.ReplaceAll(repository, "/", "-"), strings.ReplaceAll(repository, "/", "__")),
			image:   image,
			env:     j.env.with(service.get("variables").variables()),
			command: strings.Join(service.get("command").texts(), " "),
		})
	}
	// All the lines of a job run in one shell.
	lines := node{items: slices.Concat(inherited("before_script"), p.flatten(settings.get("script"), 0))}.texts()
	script := gitlabInput().ReplaceAllString(strings.Join(lines, "\n"), unknown)
	j.run(step{script: script, mayFail: settings.get("allow_failure").text == "true", isWholeJob: true})
	j.finish()
}

var gitlabInput = lazyRegexp(`\$\[\[.*?\]\]`)
