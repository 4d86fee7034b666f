package sandbox

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// wrapperDir is the directory below a sandbox's temporary directory that holds the wrapper for mktemp.
const wrapperDir = ".pawl-bin"

// mktempWrapper supplies a template in TMPDIR where macOS's mktemp would choose /var/folders. Its options are single
// letters, so $flags needs no quotes.
const mktempWrapper = `#!/bin/sh
flags= prefix=
while getopts :dqut:-: option; do
	case $option in
	d | q | u) flags="$flags -$option" ;;
	t) prefix=$OPTARG ;;
	-) [ "$OPTARG" = directory ] || exec /usr/bin/mktemp "$@"; flags="$flags -d" ;;
	*) exec /usr/bin/mktemp "$@" ;;
	esac
done
[ $OPTIND -gt $# ] || exec /usr/bin/mktemp "$@"
exec /usr/bin/mktemp $flags "${TMPDIR%/}/${prefix:-tmp}.XXXXXXXXXX"
`

// macTools describes the developer tools that are selected on a Mac. The programs in /usr/bin, such as git and make,
// are shims that look for these tools and keep a cache in /var/folders, which the sandbox cannot write to.
// The zero value means that none are installed.
type macTools struct {
	// developer is what `xcode-select -p` prints.
	developer string
	// sdk is the directory of the system's headers, which a compiler finds by itself only if a shim has started it.
	sdk string
}

func findMacTools(ctx context.Context) macTools {
	ask := func(program string, args ...string) string {
		output, _ := exec.CommandContext(ctx, program, args...).Output() // Without the tools, there is no output.
		return strings.TrimSpace(string(output))
	}
	tools := macTools{developer: ask("/usr/bin/xcode-select", "-p")}
	// Without the tools, xcrun would open a window that offers to install them.
	if tools.installation() == "" {
		return macTools{}
	}
	tools.sdk = ask("/usr/bin/xcrun", "--sdk", "macosx", "--show-sdk-path")
	return tools
}

// installation returns the directory that commands must be able to read, or "" if the tools are not of a known kind.
func (t macTools) installation() string {
	// Xcode's tools load frameworks from elsewhere in its bundle.
	if bundle, ok := strings.CutSuffix(t.developer, ".app/Contents/Developer"); ok {
		return bundle + ".app"
	}
	if filepath.Base(t.developer) == "CommandLineTools" {
		return t.developer
	}
	return ""
}

// adaptEnv returns env with the wrapper and the real tools on PATH. They come just before /usr/bin, so that the user's
// own programs keep their precedence.
func (t macTools) adaptEnv(env []string, temp string) []string {
	dirs := []string{filepath.Join(temp, wrapperDir)}
	var defaults []string
	if t.developer != "" && t.sdk != "" {
		dirs = append(dirs, t.developer+"/usr/bin", t.developer+"/Toolchains/XcodeDefault.xctoolchain/usr/bin")
		defaults = []string{"DEVELOPER_DIR=" + t.developer, "SDKROOT=" + t.sdk}
	}
	env = append(defaults, env...) // The last value of a variable counts.
	for i, entry := range env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			path := filepath.SplitList(value)
			if at := slices.Index(path, "/usr/bin"); at >= 0 {
				env[i] = "PATH=" + strings.Join(slices.Insert(path, at, dirs...), ":")
			}
		}
	}
	return env
}

// writeMktempWrapper follows no symbolic link, because commands may have had the directory before a restart.
func writeMktempWrapper(temp string) error {
	root, err := os.OpenRoot(temp)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := errors.Join(root.RemoveAll(wrapperDir), root.Mkdir(wrapperDir, 0o700)); err != nil {
		return err
	}
	return root.WriteFile(wrapperDir+"/mktemp", []byte(mktempWrapper), 0o700)
}
