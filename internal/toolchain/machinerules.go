package toolchain

import (
	"os"

	"pawl/internal/run"
)

// InstallationRules say where the toolchain is installed on the user's machine.
type InstallationRules struct {
	// Variables choose a version or configure builds. A sandbox gets the user's values, so none may be a secret.
	Variables []string
	// StoredVariables returns the variables that the toolchain keeps in a file. The real environment overrides them.
	StoredVariables func(User) Env
	// Managers maps the variable of a version manager to its default directory below the user's home. A manager
	// finds that directory through HOME, which a sandbox replaces, so the sandbox gets the variable.
	Managers map[string]string
	// Dirs returns further directories that a sandbox must be able to read. Those that do not exist are ignored.
	Dirs func(User) []string
	// PrivateDirs returns the directories that hold credentials, which a sandbox must never read as a whole.
	PrivateDirs func(User) []string
	// Hidden returns the files inside an installation that hold credentials.
	Hidden func(User) []string
	// InstallMarkers are [path/filepath.Glob] patterns that identify an installation, relative to the parent of "bin".
	InstallMarkers []string
	// PackageDirs are the names of directories whose programs need the other packages in the same directory.
	PackageDirs []string
}

// SandboxRules say which directories and variables the toolchain needs inside a sandbox.
type SandboxRules struct {
	// TreePrograms are the directories of the checkout that come first on PATH.
	TreePrograms []string
	// HomePrograms are the directories below the home directory in which setup can install programs.
	// They come last on PATH.
	HomePrograms []string
	// Downloads are the directories of [Layout.Packages] that builds read. The rest is for setup alone.
	Downloads []string
	// HomeLinks maps a path below the home directory to the directory of [Layout.Packages] to which it is linked.
	HomeLinks map[string]string
	// FreshDirs are the directories below the home directory that are empty whenever a sandbox opens, because the tools
	// keep credentials, settings or earlier results there.
	FreshDirs []string
	// HomeFiles returns the files that adapt the tools to a sandbox, by their path below the home directory.
	// Each is appended to the user's settings file of the same name.
	HomeFiles func(u User, l Layout, network bool) map[string]string
	// Prepare completes the home directory once the HomeLinks exist, if the repository has such a project.
	Prepare func(home *os.Root, l Layout, network bool) error

	// Env returns the variables of every command. Set few, because tests read their environment.
	Env func(Layout) Env
	// SetupEnv returns the further variables of setup.
	SetupEnv func(Layout) Env
	// ReadOnlyEnv returns the further variables of a command that cannot write to the checkout.
	ReadOnlyEnv func(Layout) Env
	// OfflineEnv tells the tools that there is no network, so that they fail at once and do not retry.
	OfflineEnv Env

	// ProxyURLVariables are set to the URL of Pawl's proxy, where that is the only way out of the sandbox.
	ProxyURLVariables []string
	// ProxyEnv makes the tools obey the ProxyURLVariables.
	ProxyEnv Env
	// SetupProxyEnv returns the variables that direct setup to the proxy, for tools that do not accept a URL.
	SetupProxyEnv func(host, port string) Env
}

// RegistryRules say where packages come from, and where the user keeps the settings and credentials for that.
type RegistryRules struct {
	// Defaults are the public registries that the tools use unless a setting replaces them.
	Defaults []DefaultRegistry
	// SetupHosts are further hosts that every setup may reach. They never get a credential.
	SetupHosts []string
	// DownloadHosts returns the hosts that only a command which runs no code may reach, given the user's registries.
	// If it is set, so must OnlyDownloads and Downloads be.
	DownloadHosts func(registries []run.Host) []run.Host
	// OnlyDownloads reports whether a setup runs no code of the project or of its dependencies.
	OnlyDownloads func(run.Setup) bool
	// Downloads selects the steps of a setup command that only download, and that can run ahead of the other steps.
	// They then get the DownloadHosts, even if the setup as a whole does not. See [Prefetch].
	Downloads func(steps []string) []string

	// Variables are regexps for the start of the names of variables that configure registries. Case is ignored.
	Variables []string
	// Files are the user's settings files whose lines have the form NAME=VALUE.
	Files []SettingsFile
	// Parse reads the user's settings files that have a format of their own.
	Parse func(User) ParsedSettings
	// RequiredSettings returns the settings files that the tools find outside the sandbox's home directory, in the system
	// or above the checkout, and without which they refuse to start.
	RequiredSettings func(User) []string
	// PublicSettings are regexps for parts of the names of settings that say where packages are. Untrusted code
	// sees those settings. Case is ignored.
	PublicSettings []string
	// Publishing are regexps for the start of the credentials that only upload packages, which setup never gets.
	// Each matches a variable, or a section heading followed by a key. Case is ignored.
	Publishing []string
	// HostLogins are regexps for the start of a setting that is bound to one host. Each has one group, for the host.
	HostLogins []string
	// ProxyVariables may hold the user's own HTTPS proxy.
	ProxyVariables []string

	// PrivateModules is set if the toolchain fetches some dependencies straight from version control.
	PrivateModules *PrivateModules
}

// DefaultRegistry is a public registry.
type DefaultRegistry struct {
	// Hosts serve the registry. The first is the host that a setting would name.
	Hosts []string
	// ReplacedBy is a regexp for the start of a setting that replaces the registry. Case is ignored.
	ReplacedBy string
}

// SettingsFile is a file in which the user configures registries.
type SettingsFile struct {
	// Name is the path at which a sandbox gets the file, below its home directory.
	Name string
	// Places returns the paths at which the user may keep the file. The first that exists is used.
	// The default is Name, below the user's home directory.
	Places func(User) []string
	// Offline is true if builds need the public settings of the file even when they have no network.
	Offline bool
}

// ParsedSettings is what a toolchain has found in the user's settings files.
type ParsedSettings struct {
	// Public holds the files without any credential, by their path below the sandbox's home directory.
	// Builds get them even when they have no network.
	Public map[string]string
	// Private holds the files with the credentials for the URLs and for the proxy, and with no others.
	Private map[string]string
	// URLs are those of the registries, without their logins.
	URLs []string
	// Secrets are all the credentials in the user's files.
	Secrets []string
	// WebProxy is the user's own proxy, if the files name one.
	WebProxy WebProxy
}

// PrivateModules describes dependencies that are fetched with the user's git credentials.
type PrivateModules struct {
	// Configured reports whether the user's environment makes any module private.
	Configured func(Env) bool
	// List returns the modules that a commit depends on, whether private or not.
	List func(Files) ([]string, error)
	// Hosts returns the hosts of the private modules among those given.
	Hosts func(env Env, modules ...string) []run.Host
}
