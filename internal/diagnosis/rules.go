package diagnosis

import (
	"regexp"
	"strings"
)

// A rule recognizes the messages for one cause.
type rule struct {
	cause Cause
	// message matches a line. Each of its alternatives has at most one group, which captures the subject.
	message func() *regexp.Regexp
	// context, if set, must match somewhere in the output, because the message alone is ambiguous.
	context func() *regexp.Regexp
}

func anyOf(alternatives ...string) func() *regexp.Regexp {
	return lazy(strings.Join(alternatives, "|"))
}

// The subjects admit only plain characters, so that advice can show them without quoting.
const (
	loopback = `(?:localhost(?:/[\d.:]+?)?|127\.0\.0\.1|\[?::1\]?|0\.0\.0\.0)`
	port     = `(\d{2,5})\b`
	host     = `([A-Za-z][\w-]*(?:\.[\w-]+)*)`
	filePath = `([\w.@+~/-]*[\w@+-])`
	program  = `([\w.+-]+)`
	variable = `([A-Z][A-Z0-9_]+)`
	quote    = "['\"`‘’]"
	quoted   = quote + "?"
)

// rules are tried in order, so a message with its subject comes before the same message without one.
var rules = []rule{
	{cause: TimeLimit, message: anyOf(`was stopped: it timed out after (\w[\w.]*)`)},

	{cause: RefusedPort, message: anyOf(
		`dial tcp `+loopback+`:`+port+`: connect: connection refused`, // Go
		`ECONNREFUSED `+loopback+`:`+port,                             // Node
		`Error (?:111|61) connecting to `+loopback+`:`+port,           // redis-py
		`host='`+loopback+`', port=`+port+`.*Connection refused`,      // urllib3
		`Connect call failed \('`+loopback+`', `+port,                 // asyncio
		`"`+loopback+`".* port `+port+` failed: Connection refused`,   // libpq
		`Connection to `+loopback+`:`+port+` refused`,                 // JDBC
		`Connection refused: /?`+loopback+`:`+port,                    // Netty
		`Failed to connect to `+loopback+` port `+port,                // curl
		`\b`+loopback+`[:/]`+port+`.*Connection refused`,
	)},
	{cause: RefusedPort, message: anyOf(
		`\[Errno (?:111|61)\] Connection refused`,            // Python
		`ConnectException: Connection refused`,               // Java
		`kind: ConnectionRefused, message`,                   // Rust
		`Connection refused \(os error`,                      // Rust
		`\bconnect(?:\(\))?(?: failed)?: Connection refused`, // C
	)},

	{cause: MissingDownload, message: anyOf(
		`module lookup disabled by GOPROXY=off`,
		`\bENOTCACHED\b|ERR_PNPM_NO_OFFLINE`,
		`you're using offline mode \(--offline\)|but --offline was specified`,
		`in offline mode and the artifact|available for offline mode`,
		`Network connectivity is disabled|because the network was disabled`,
	)},
	{cause: NoNetwork, message: anyOf(
		`dial tcp: lookup `+host+`(?: on \S+)?: `,    // Go
		`getaddrinfo (?:EAI_AGAIN|ENOTFOUND) `+host,  // Node
		`Failed to resolve '`+host+`'`,               // urllib3
		`UnknownHostException: `+host,                // Java
		`Could not resolve host: `+host,              // curl and git
		`unable to resolve host address `+quote+host, // wget
	)},
	{cause: NoNetwork, message: anyOf(
		`Temporary failure in name resolution|failed to lookup address information`,
		`\[Errno -2\] Name or service not known`,
		`(?:connect: |\] |Exception: |message: ")[Nn]etwork is unreachable|connect ENETUNREACH`,
	)},

	{cause: MissingProgram, message: anyOf(
		`exec: "`+program+`": executable file not found`, // Go
		`\bspawn(?:Sync)? `+program+` ENOENT`,            // Node
		`Cannot run program "`+program+`".*No such file`, // Java
		`(?:^|: )`+program+`: command not found`,         // bash
		`\bsh: \d+: `+program+`: not found`,              // dash
		`^(?:/usr/bin/)?env: `+quoted+program+quoted+`: No such file`,
		`^make(?:\[\d+\])?: `+program+`: (?:No such file|Command not found)`,
	)},
	{
		cause:   MissingProgram,
		message: anyOf(`FileNotFoundError: \[Errno 2\] No such file or directory: '` + program + `'`),
		context: anyOf(`_execute_child|subprocess\.py`),
	},

	{cause: MissingVariable, message: anyOf(
		`\b`+variable+`: (?:unbound variable|parameter (?:null or )?not set)`,
		`(?i:environment variable|env var(?:iable)?):? `+quoted+`\$?`+variable+quoted+
			` (?:is |was )?(?:not (?:set|defined|found)|unset|missing|required|must be set)`,
		`\b`+variable+quoted+` (?i:environment variable|env var(?:iable)?) (?:is )?`+
			`(?:not (?:set|defined|found)|unset|missing|required|must be set)`,
		`(?i:missing (?:required )?(?:environment variable|env var(?:iable)?)|environment variable not found):? `+
			quoted+variable+`\b`,
		`\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)`+quoted+`(?: (?:is not set|not set|must be set)|.*: NotPresent$)`,
	)},
	{
		cause:   MissingVariable,
		message: anyOf(`KeyError: '` + variable + `'`),
		context: anyOf(`<frozen os>|\bos\.py\b`),
	},
	{cause: MissingVariable, message: anyOf("value: NotPresent$")}, // Rust

	{cause: ReadOnlyPath, message: anyOf(
		`Read-only file system: '`+filePath,                   // Python
		`EROFS: read-only file system, \w+ '`+filePath,        // Node
		filePath+quoted+`(?::| \() ?[Rr]ead-only file system`, // Go, Java and C
	)},
	{cause: ReadOnlyPath, message: anyOf(`kind: ReadOnlyFilesystem|Read-only file system \(os error`)}, // Rust

	{cause: RefusesRoot, message: anyOf(
		`(?i)(?:cannot|must not|may not|do not|refus\w+ to) (?:be )?(?:run|start)\w* (?:\w+ )?as (?:the )?root`,
		`Running as root without --no-sandbox|"root" execution of`,
	)},
	{cause: NeedsPrivileges, message: anyOf(
		`(?i)\b(?:l?chown|setuid|setgid|setgroups|chroot|mount|mknod|unshare)\b.*operation not permitted`,
		`EPERM: operation not permitted, (?:l?chown|set[ug]id)`,
	)},

	{cause: MissingBuild, message: anyOf(
		`Cannot find module '((?:[\w.@+/-]*/)?(?:dist|build)/[\w.@+/-]*)'`, // Node
		`Failed to resolve entry for package "([\w.@/-]+)"`,                // Vite
	)},

	// Under Landlock and Seatbelt, a hidden path is there but cannot be opened.
	{cause: MissingPath, message: anyOf(
		`(?:No such file or directory|Permission denied): '`+filePath,                      // Python
		`(?:ENOENT: no such file or directory|EACCES: permission denied), \w+ '`+filePath,  // Node
		`(?:NoSuchFile|AccessDenied)Exception: `+filePath,                                  // Java
		`Cannot find module '([./][\w.@+/-]*)'`,                                            // Node
		`cannot open `+filePath+`: No such file`,                                           // dash
		filePath+quoted+`: Os \{ code: (?:2|13),`,                                          // Rust
		filePath+quoted+`(?::| \() ?(?:[Nn]o such file or directory|[Pp]ermission denied)`, // Go, Java and C
	)},
}
