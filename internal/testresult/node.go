package testresult

import "strings"

// node reads Jest, Vitest and `node --test`. Node loads the hook because NODE_OPTIONS names it. The wrapper puts the
// hook back for a command such as `NODE_OPTIONS=--experimental-vm-modules jest`.
var node = runner{
	name:     "node",
	title:    "Jest, Vitest or node --test",
	programs: []string{"node"},
	prelude: func(config Config) string {
		path := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(config.hook("node.cjs"))
		return "export PAWL_NODE_OPTIONS=" + quote(`--require "`+path+`"`) + "\n" +
			`export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }$PAWL_NODE_OPTIONS"`
	},
	read: readEvents,
}
