package sandbox

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/mcpwitness/mcpwitness/internal/observe/launch"
)

const (
	cacheDir = "/var/cache/packages"
	// npmSettings takes the place of ~/.npmrc, so that npm has no cause to open the decoy.
	npmSettings = "/etc/npmrc"
)

// installer is what a command such as npx needs in order to fetch its server.
//
// Only the user's own settings name a registry, never the project's: the gateway
// will reach a registry even on loopback. Their credentials stay outside.
type installer struct {
	downloads  bool
	registries []string
	// sources holds the variables that name the registries, and env the others.
	sources, env []string
}

// offline has launchers use only what is in their caches.
var offline = []string{"npm_config_offline=true", "UV_OFFLINE=1"}

// settings finds the user's settings for a command.
type settings struct {
	command, env []string
	home         string
}

// variable returns the first of the named variables that the server was given or
// that the user has set.
func (s *settings) variable(names ...string) string {
	for _, entry := range slices.Concat(s.env, os.Environ()) {
		if name, value, _ := strings.Cut(entry, "="); value != "" && slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) }) {
			return value
		}
	}
	return ""
}

// flags returns the values of the named flags in the command.
func (s *settings) flags(names ...string) (values []string) {
	for i, arg := range s.command {
		if name, value, joined := strings.Cut(arg, "="); joined && slices.Contains(names, name) {
			values = append(values, value)
		} else if slices.Contains(names, arg) && i+1 < len(s.command) {
			values = append(values, s.command[i+1])
		}
	}
	return values
}

func newInstaller(options *Options, v *view) *installer {
	in := &installer{downloads: launch.Downloads(options.Command), env: []string{
		"npm_config_userconfig=" + npmSettings, "npm_config_update_notifier=false", "npm_config_audit=false", "npm_config_fund=false",
	}}
	if !in.downloads {
		return in
	}
	s := &settings{command: options.Command, env: options.Env}
	s.home, _ = os.UserHomeDir() // with none, there are no settings in it
	switch programName(options.Command[0]) {
	case "uv", "uvx", "pipx":
		in.forPython(s)
	case "go":
		in.forGo(s, v)
	default:
		in.forNode(s)
	}
	if options.Offline {
		in.env = append(in.env, offline...)
	}
	return in
}

// RegistryVariables returns the variables that lead a package launcher to the
// user's registries from an empty home folder. They hold no credential.
func RegistryVariables(command []string) []string {
	return newInstaller(&Options{Command: command}, &view{links: map[string]string{}}).sources
}

// allow notes a registry, and returns its address without any password.
func (in *installer) allow(address string) string {
	parsed, err := url.Parse(strings.Trim(address, `"' `))
	if err != nil || parsed.Host == "" || !strings.HasPrefix(parsed.Scheme, "http") {
		return address
	}
	parsed.User = nil
	in.registries = append(in.registries, parsed.String())
	return parsed.String()
}

func (in *installer) cache(variables map[string]string) {
	for name, folder := range variables {
		in.env = append(in.env, name+"="+cacheDir+"/"+folder)
	}
}

func (in *installer) forNode(s *settings) {
	var configured string
	for line := range strings.Lines(readSmall(cmp.Or(s.variable("npm_config_userconfig"), filepath.Join(s.home, ".npmrc")))) {
		name, value, _ := strings.Cut(line, "=")
		switch name, value = strings.TrimSpace(name), strings.TrimSpace(value); {
		case name == "registry":
			configured = value
		case strings.HasPrefix(name, "@") && strings.HasSuffix(name, ":registry"):
			in.sources = append(in.sources, "npm_config_"+name+"="+in.allow(value))
		}
	}
	registry := in.allow(cmp.Or(append(s.flags("--registry"), s.variable("npm_config_registry"), configured, "https://registry.npmjs.org/")...))
	in.env = append(in.env, "npm_config_yes=true")
	in.sources = append(in.sources, "npm_config_registry="+registry, "YARN_NPM_REGISTRY_SERVER="+registry, "COREPACK_NPM_REGISTRY="+registry)
	in.cache(map[string]string{
		"npm_config_cache": "npm", "COREPACK_HOME": "corepack", "YARN_GLOBAL_FOLDER": "yarn", "BUN_INSTALL_CACHE_DIR": "bun", "DENO_DIR": "deno",
	})
	switch programName(s.command[0]) {
	case "pnpm", "pnpx":
		in.cache(map[string]string{"PNPM_HOME": "pnpm", "XDG_CACHE_HOME": "xdg"})
	case "bun", "bunx", "yarn": // these install in the temporary folder
		in.env = append(in.env, "TMPDIR="+cacheDir)
	}
}

func (in *installer) forPython(s *settings) {
	var config struct {
		IndexURL string `toml:"index-url"`
		Index    []struct {
			URL     string `toml:"url"`
			Default bool   `toml:"default"`
		} `toml:"index"`
	}
	// uv itself reports a file that it cannot read, when run on the host.
	_ = toml.Unmarshal([]byte(readSmall(cmp.Or(s.variable("XDG_CONFIG_HOME"), filepath.Join(s.home, ".config")), "uv", "uv.toml")), &config)
	extra := strings.Fields(s.variable("UV_INDEX", "UV_EXTRA_INDEX_URL"))
	for _, index := range config.Index {
		if index.Default {
			config.IndexURL = index.URL
		} else {
			extra = append(extra, index.URL)
		}
	}
	const public = "https://pypi.org/simple"
	index := in.allow(cmp.Or(append(s.flags("--default-index", "--index-url", "-i"), s.variable("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"), config.IndexURL, public)...))
	if index == public {
		in.allow("https://files.pythonhosted.org") // where that index keeps its files
	}
	for _, address := range s.flags("--index", "--extra-index-url") {
		in.allow(address)
	}
	for i := range extra {
		extra[i] = in.allow(extra[i])
	}
	if len(extra) > 0 {
		in.sources = append(in.sources, "UV_INDEX="+strings.Join(extra, " "))
	}
	in.sources = append(in.sources, "UV_DEFAULT_INDEX="+index, "PIP_INDEX_URL="+index)
	in.env = append(in.env, "UV_LINK_MODE=copy")
	in.cache(map[string]string{"UV_CACHE_DIR": "uv", "UV_TOOL_DIR": "uv-tools", "PIPX_HOME": "pipx", "PIP_CACHE_DIR": "pip"})
}

// forGo offers the modules that the user has downloaded as the first proxy.
func (in *installer) forGo(s *settings, v *view) {
	var proxies []string
	gopath, _, _ := strings.Cut(cmp.Or(s.variable("GOPATH"), filepath.Join(s.home, "go")), string(filepath.ListSeparator))
	if downloaded := filepath.Join(cmp.Or(s.variable("GOMODCACHE"), filepath.Join(gopath, "pkg", "mod")), "cache", "download"); isDir(downloaded) {
		downloaded = v.follow(downloaded)
		v.showInstalled(downloaded)
		proxies = append(proxies, "file://"+guest(downloaded))
	}
	configured := s.variable("GOPROXY")
	if dir, err := os.UserConfigDir(); err == nil && configured == "" {
		_, configured, _ = strings.Cut("\n"+readSmall(dir, "go", "env"), "\nGOPROXY=")
		configured, _, _ = strings.Cut(configured, "\n")
	}
	for _, proxy := range strings.FieldsFunc(cmp.Or(configured, "https://proxy.golang.org"), func(r rune) bool { return r == ',' || r == '|' }) {
		if proxy != "direct" {
			proxies = append(proxies, in.allow(proxy))
		}
	}
	in.allow("https://sum.golang.org")
	in.sources = append(in.sources, "GOPROXY="+cmp.Or(strings.Join(proxies, ","), "off"))
	in.env = append(in.env, "GOTMPDIR="+cacheDir)
	in.cache(map[string]string{"GOCACHE": "go-build", "GOMODCACHE": "go-mod"})
}
