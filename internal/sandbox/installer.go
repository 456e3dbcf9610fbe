package sandbox

import (
	"cmp"
	"crypto/x509"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/gateway"
)

const (
	cacheDir = guestpath.Downloads
	// npmSettings takes the place of ~/.npmrc, so that npm has no cause to open the decoy.
	npmSettings = "/etc/npmrc"
)

// installer is what a command such as npx needs in order to fetch its server.
//
// Only the user's own settings name a registry, never the project's: the gateway
// will reach a registry even on loopback. Their credentials stay outside.
type installer struct {
	downloads, unconfined bool
	// indexes are those of the registries that hold Python packages.
	registries, indexes []string
	logins              []gateway.Login
	// authorities is a file of certificates that npm is told to trust, and proxy the
	// proxy that it is told to use.
	authorities, proxy string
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

// own is variable for the settings that say where logins are kept and whom they pass
// through. The server's variables may come from a stranger's file, and do not count.
func (s *settings) own(names ...string) string { return (&settings{}).variable(names...) }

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
	in := &installer{downloads: launcher.Downloads(options.Command), env: []string{
		"npm_config_userconfig=" + npmSettings, "npm_config_update_notifier=false", "npm_config_audit=false", "npm_config_fund=false",
	}}
	if !in.downloads {
		return in
	}
	in.configure(options.Command, options.Env, v)
	if options.NoLogin {
		in.logins = nil
	}
	if options.Offline {
		in.env = append(in.env, offline...)
	}
	return in
}

func (in *installer) configure(command, env []string, v *view) {
	s := &settings{command: command, env: env}
	s.home, _ = os.UserHomeDir() // with none, there are no settings in it
	switch launcher.Of(command[0]).Ecosystem {
	case launcher.Python:
		in.forPython(s)
	case launcher.Go:
		in.forGo(s, v)
	default:
		in.forNode(s)
	}
}

// connect lets a gateway reach the registries as the user's own launcher would.
func (in *installer) connect(options *gateway.Options) {
	options.Indexes = in.indexes
	options.Registries, options.Logins, options.RegistryProxy = in.registries, in.logins, http.ProxyFromEnvironment
	if proxy, err := url.Parse(in.proxy); err == nil && proxy.Host != "" {
		options.RegistryProxy = http.ProxyURL(proxy)
	}
	if in.authorities != "" && options.Roots == nil {
		if roots, err := x509.SystemCertPool(); err == nil && roots.AppendCertsFromPEM([]byte(readSmall(in.authorities))) {
			options.Roots = roots
		}
	}
}

// RegistryVariables returns the variables that lead a package launcher to the
// user's registries from an empty home folder. They hold no credential.
func RegistryVariables(command []string) []string {
	if !launcher.Downloads(command) {
		return nil
	}
	in := &installer{unconfined: true}
	in.configure(command, nil, &view{links: map[string]string{}})
	routes := map[string]string{"NODE_EXTRA_CA_CERTS": in.authorities, "npm_config_https_proxy": in.proxy}
	for name := range strings.FieldsSeq("SSL_CERT_FILE SSL_CERT_DIR PIP_CERT HTTPS_PROXY https_proxy HTTP_PROXY http_proxy NO_PROXY no_proxy") {
		routes[name] = os.Getenv(name)
	}
	for _, name := range slices.Sorted(maps.Keys(routes)) {
		if value := routes[name]; value != "" && !strings.Contains(value, "@") {
			in.sources = append(in.sources, name+"="+value)
		}
	}
	return in.sources
}

func (in *installer) logIn(prefix, authorization string) {
	if parsed, err := url.Parse(prefix); err == nil {
		in.logins = append(in.logins, gateway.Login{Prefix: parsed, Authorization: authorization})
	}
}

// allow notes a registry, and returns its address without any password.
func (in *installer) allow(address string) string {
	parsed, err := url.Parse(strings.Trim(address, `"' `))
	if err != nil || parsed.Host == "" || !strings.HasPrefix(parsed.Scheme, "http") {
		return address[strings.LastIndexByte(address, '@')+1:]
	}
	if password, _ := parsed.User.Password(); parsed.User != nil {
		// An index may keep its files anywhere on its host.
		in.logIn(parsed.Scheme+"://"+parsed.Host, basicAuthorization(parsed.User.Username(), password))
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
	config := s.npmConfig()
	for _, name := range slices.Sorted(maps.Keys(config)) {
		if strings.HasPrefix(name, "@") && strings.HasSuffix(name, ":registry") {
			in.sources = append(in.sources, "npm_config_"+name+"="+in.allow(config[name]))
		}
	}
	registry := in.allow(in.orDefault(cmp.Or(append(s.flags("--registry"), s.variable("npm_config_registry"), config["registry"])...), defaultNpm))
	in.logInToNpm(config)
	in.authorities = cmp.Or(s.own("npm_config_cafile"), config["cafile"], os.Getenv("NODE_EXTRA_CA_CERTS"))
	in.proxy = cmp.Or(s.own("npm_config_https_proxy", "npm_config_proxy"), config["https-proxy"], config["proxy"])
	in.env = append(in.env, "npm_config_yes=true")
	if registry != "" {
		in.sources = append(in.sources, "npm_config_registry="+registry, "YARN_NPM_REGISTRY_SERVER="+registry, "COREPACK_NPM_REGISTRY="+registry)
	}
	in.cache(map[string]string{
		"npm_config_cache": "npm", "COREPACK_HOME": "corepack", "YARN_GLOBAL_FOLDER": "yarn", "BUN_INSTALL_CACHE_DIR": "bun", "DENO_DIR": "deno",
	})
	switch launcher.Name(s.command[0]) {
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
	folder := cmp.Or(s.own("XDG_CONFIG_HOME"), filepath.Join(s.home, ".config"))
	// uv itself reports a file that it cannot read, when run on the host.
	_ = toml.Unmarshal([]byte(readSmall(folder, "uv", "uv.toml")), &config)
	if launcher.Name(s.command[0]) == "pipx" {
		config.IndexURL = parseINI(readSmall("/etc/pip.conf") + "\n" + readSmall(s.home, ".pip", "pip.conf") + "\n" + readSmall(folder, "pip", "pip.conf"))["index-url"]
	}
	extra := strings.Fields(s.variable("UV_INDEX", "UV_EXTRA_INDEX_URL"))
	for _, index := range config.Index {
		if index.Default {
			config.IndexURL = index.URL
		} else {
			extra = append(extra, index.URL)
		}
	}
	configured := cmp.Or(append(s.flags("--default-index", "--index-url", "-i"), s.variable("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"), config.IndexURL)...)
	index := in.allow(in.orDefault(configured, defaultPython))
	for _, address := range s.flags("--index", "--extra-index-url") {
		in.allow(address)
	}
	for i, index := range extra {
		if name, address, found := strings.Cut(index, "="); found && !strings.Contains(name, "/") {
			index = address
		}
		extra[i] = in.allow(index)
	}
	if len(extra) > 0 {
		in.sources = append(in.sources, "UV_INDEX="+strings.Join(extra, " "))
	}
	if index != "" {
		in.sources = append(in.sources, "UV_DEFAULT_INDEX="+index, "PIP_INDEX_URL="+index)
	}
	in.indexes = in.registries
	in.env = append(in.env, "UV_LINK_MODE=copy")
	in.cache(map[string]string{"UV_CACHE_DIR": "uv", "UV_TOOL_DIR": "uv-tools", "PIPX_HOME": "pipx", "PIP_CACHE_DIR": "pip"})
}

// forGo offers the modules that the user has downloaded as the first proxy.
func (in *installer) forGo(s *settings, v *view) {
	var proxies []string
	gopath, _, _ := strings.Cut(cmp.Or(s.own("GOPATH"), filepath.Join(s.home, "go")), string(filepath.ListSeparator))
	if downloaded := filepath.Join(cmp.Or(s.own("GOMODCACHE"), filepath.Join(gopath, "pkg", "mod")), "cache", "download"); isDir(downloaded) {
		downloaded = v.follow(downloaded)
		v.showInstalled(downloaded)
		proxies = append(proxies, "file://"+guest(downloaded))
	}
	configured := s.variable("GOPROXY")
	if dir, err := os.UserConfigDir(); err == nil && configured == "" {
		_, configured, _ = strings.Cut("\n"+readSmall(dir, "go", "env"), "\nGOPROXY=")
		configured, _, _ = strings.Cut(configured, "\n")
	}
	if configured == "" {
		configured = defaultGo() // even unconfined, since the downloaded modules come before it
	}
	for _, proxy := range strings.FieldsFunc(configured, func(r rune) bool { return r == ',' || r == '|' }) {
		if proxy != "direct" {
			proxies = append(proxies, in.allow(proxy))
		}
	}
	in.allow("https://" + in.orDefault("", checksumDB))
	in.sources = append(in.sources, "GOPROXY="+cmp.Or(strings.Join(proxies, ","), "off"))
	in.env = append(in.env, "GOTMPDIR="+cacheDir)
	in.cache(map[string]string{"GOCACHE": "go-build", "GOMODCACHE": "go-mod"})
}
