package testresult

// python reads pytest and unittest. Python imports the hook as the module sitecustomize, which it finds on PYTHONPATH.
// The wrappers put the hook back for a command such as `PYTHONPATH=src pytest`.
var python = runner{
	name:     "python",
	title:    "pytest or unittest",
	programs: []string{"python", "python3", "pytest", "coverage", "uv", "poetry"},
	prelude: func(config Config) string {
		return "export PYTHONPATH=" + quote(config.hook("python")) + `"${PYTHONPATH:+:$PYTHONPATH}"`
	},
	read: readEvents,
}
