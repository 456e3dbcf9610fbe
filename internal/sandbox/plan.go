package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/hooks"
	"github.com/mcpwitness/mcpwitness/internal/secret/project"
	"github.com/mcpwitness/mcpwitness/record"
)

// plan is all that is decided about a sandbox before a launcher is chosen. Apart
// from those in the view, its paths are the sandbox's.
type plan struct {
	view      *view
	installer *installer
	decoys    []decoy
	limits    Limits
	offline   bool
	// image is empty if the host's own programs are used.
	image string
	// hooked is set if Node and Python are to load the hooks.
	hooked bool
	// authority is the gateway's certificate.
	authority string

	// digest is set if that of a launcher's download is to be taken.
	digest bool
	// grants is nil in an audit. Otherwise hidden holds the files with credentials, which do not open.
	grants *Grants
	hidden []string
	// laidOut is the last layout that was made, and so the one in use.
	laidOut *layout

	// secrets are the real ones in the files that are shown.
	secrets project.Found

	home, project string
	given         []string
	program       string
	env           []string
}

const defaultHome = "/home/user"

func makePlan(options *Options, c *canaries) (*plan, error) {
	v, err := newView(options.Dir, options.Mounts)
	if err != nil {
		return nil, err
	}
	p := &plan{view: v, limits: options.Limits, offline: options.Offline, image: options.Image, project: guest(v.project), home: defaultHome}
	// At the real one's path, runtimes that are installed there find themselves.
	if len(v.homes) > 0 && !isSystem(v.homes[0]) && v.homes[0] != "/tmp" {
		p.home = guest(v.homes[0])
	}
	if options.Command, err = hostSystem.command(options.Command); err != nil {
		return nil, err
	}
	p.image = cmp.Or(p.image, hostSystem.image(options.Command[0]))
	if p.grants = options.Grants; p.grants != nil {
		if err := v.showGranted(options); err != nil {
			return nil, err
		}
	}
	dirs, err := p.findProgram(options.Command)
	if err != nil {
		return nil, err
	}
	p.installer = newInstaller(options, v)
	if err := v.takeArguments(options.Command, options.Mounts); err != nil {
		return nil, err
	}
	p.digest = p.installer.downloads && (options.Digest || p.grants != nil)
	if p.grants != nil {
		p.env = p.environment(dirs, hostSystem.variables(options.Env))
		return p, p.hideSecrets(c)
	}
	v.takeVariables(options.Env)
	p.given = guests(v.given)
	p.env = p.environment(dirs, hostSystem.variables(options.Env))
	if p.hooked = p.takesHooks(options); p.hooked {
		p.env = hooks.Environment(p.env)
	}

	if p.decoys, p.secrets, err = v.coverSecrets(c); err != nil {
		return nil, err
	}
	for _, d := range homeDecoys {
		made, err := c.fill(record.HomeDecoy, p.home+"/"+d.path, "~/"+d.path, d.service, d.template)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(p.decoys, func(cover decoy) bool { return cover.Path == made.Path }) {
			p.decoys = append(p.decoys, made)
		}
	}
	return p, nil
}

func guests(paths []string) (converted []string) {
	for _, host := range paths {
		converted = append(converted, guest(host))
	}
	slices.Sort(converted)
	return slices.Compact(converted)
}

// findProgram shows the command's program, and returns the folders of its PATH.
func (p *plan) findProgram(command []string) (dirs []string, err error) {
	v, name := p.view, command[0]
	// An image has its own runtime in place of the host's, wherever that lies.
	if p.image != "" && (filepath.Base(name) == name || (filepath.IsAbs(name) || path.IsAbs(name)) && !v.shows(v.follow(name))) {
		if p.program = launcher.Name(name); path.IsAbs(name) && !exists(name) {
			p.program = name
		}
		return nil, nil
	}
	if p.image == "" {
		dirs = v.searchPath()
	}
	program := lookPath(name, dirs)
	if program == "" {
		if program, err = spawn.FindProgram(name, v.dir); err != nil && v.inProject(name) {
			program, err = spawn.FindProgram(name, v.project)
		}
		if err != nil {
			return nil, err
		}
	}
	v.showCommand(program, command[1:], dirs)
	p.program = guest(program)
	return dirs, nil
}

// environment returns the server's variables.
func (p *plan) environment(dirs, given []string) []string {
	v := p.view
	// Only the folders that lead to something are worth a search, or a mention.
	shown := slices.Concat(slices.Collect(maps.Keys(v.links)), []string{p.program})
	for _, t := range v.trees {
		shown = append(shown, t.path)
	}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool {
		return !isSystem(dir) && !v.shows(dir) && !slices.ContainsFunc(shown, func(file string) bool {
			return filepath.Dir(file) == dir || within(dir, file) && file != "/" && !v.private(v.links[file])
		})
	})
	for _, dir := range []string{"/usr/local/bin", "/usr/bin", "/bin"} {
		if p.image == "" && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	env := []string{"PATH=" + strings.Join(append(dirs, guestpath.StandIns), ":"), "HOME=" + p.home, "USER=user", "TMPDIR=/tmp", "LANG=C.UTF-8"}
	env = append(env, "PYTHONHASHSEED=0") // or the order of a set, in a description too, differs between processes
	for _, name := range []string{"PYENV_VERSION", "ASDF_DATA_DIR", "MISE_DATA_DIR", "VOLTA_HOME", "RUSTUP_HOME"} {
		if value := os.Getenv(name); value != "" && (name == "PYENV_VERSION" || v.shows(value)) {
			env = append(env, name+"="+value)
		}
	}
	var trust []string
	for _, name := range []string{
		"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE",
		"GIT_SSL_CAINFO", "PIP_CERT", "DENO_CERT", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "HTTPLIB2_CA_CERTS",
	} {
		trust = append(trust, name+"="+guestpath.Authority)
	}
	return merge(env, p.installer.env, p.installer.sources, given, trust)
}

// merge returns the variables of all the lists in order of name. Later lists win.
func merge(lists ...[]string) []string {
	byName := map[string]string{}
	for _, variable := range slices.Concat(lists...) {
		name, _, _ := strings.Cut(variable, "=")
		byName[name] = variable
	}
	return slices.Sorted(maps.Values(byName))
}

func (p *plan) spawn() *channel.Spawn {
	// A runtime finds its libraries by the path that it was started with.
	args := append([]string{p.program}, p.view.args[1:]...)
	return &channel.Spawn{Program: p.program, Args: args, Env: p.env, Dir: guest(p.view.dir), Hooks: p.hooked}
}

// describe returns the part of the record that is known in advance.
func (p *plan) describe() *record.Sandbox {
	described := &record.Sandbox{Home: p.home, Project: p.project, Given: p.given, Withheld: guests(p.view.withheld)}
	if p.project == "/" {
		described.Project = "" // or every file would count as the project's
	}
	if p.installer.downloads {
		described.Cache = cacheDir
	}
	for _, d := range p.decoys {
		if d.Kind == record.ProjectDecoy {
			d.Hosts = hostname.Mentioned(d.content)
		}
		described.Decoys = append(described.Decoys, d.DecoyFile)
	}
	return described
}

// knownPrefix returns the longest folder above a file, or the file itself, that
// the user named or that is shown.
func (p *plan) knownPrefix(file string) (longest string) {
	known := append([]string{p.home, p.project}, p.given...)
	for _, t := range p.view.trees {
		known = append(known, guest(t.path))
	}
	for _, dir := range known {
		// The folders above a known one are as well known.
		for len(dir) > 1 && !guestpath.Within(file, dir) {
			dir = path.Dir(dir)
		}
		if len(dir) > max(len(longest), 1) {
			longest = dir
		}
	}
	return longest
}

// temporary reports whether a file is one of those that programs make up for
// their own use.
func (p *plan) temporary(file string) bool {
	known := p.knownPrefix(file)
	return slices.ContainsFunc([]string{"/tmp", "/var/tmp", "/dev/shm", cacheDir}, func(dir string) bool {
		return guestpath.Within(file, dir) && len(known) <= len(dir)
	})
}

// systemFiles returns the files of the read-only root.
func (p *plan) systemFiles(uid int) (system []channel.File) {
	texts := map[string]string{
		"/etc/passwd":        fmt.Sprintf("root:x:0:0::/root:/bin/sh\nuser:x:%d:%[1]d::%s:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n", uid, p.home),
		"/etc/group":         fmt.Sprintf("root:x:0:\nuser:x:%d:\nnogroup:x:65534:\n", uid),
		"/etc/hostname":      channel.Hostname + "\n",
		"/etc/hosts":         "127.0.0.1 localhost\n127.0.1.1 " + channel.Hostname + "\n",
		"/etc/resolv.conf":   "nameserver " + channel.Resolver + "\n",
		"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
		npmSettings:          "",
		guestpath.Authority:  p.authority,
		// Fedora and its kin look here.
		"/etc/pki/tls/certs/ca-bundle.crt": p.authority,
	}
	if p.hooked {
		maps.Copy(texts, hooks.Files())
	}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		system = append(system, channel.File{Path: name, Mode: 0o644, Data: texts[name]})
	}
	return append(system, channel.File{Path: guestpath.Marker, Mode: 0o755, Data: "#!/bin/sh\n"}, channel.File{Path: guestpath.StandIn, Mode: 0o755, Data: standInScript})
}
