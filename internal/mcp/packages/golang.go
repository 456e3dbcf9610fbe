package packages

import (
	"debug/buildinfo"
	"runtime/debug"
	"strings"

	"github.com/mcpwitness/mcpwitness/record"
)

// readGo reports whether a program was built by Go. All its modules are linked in, and
// so loaded. It does not say which of them needs which.
func (c *Closure) readGo(program string) bool {
	file, _ := c.open(program)
	if file == nil {
		return false
	}
	defer file.Close()
	info, err := buildinfo.Read(file)
	if err != nil {
		return false
	}
	own := goModule(&info.Main)
	if own.Path = program; own.Name == "" {
		own.Name, own.Private = info.Path, true
	}
	c.add(own)
	built := map[string]string{}
	for _, setting := range info.Settings {
		built[setting.Key] = setting.Value
	}
	if built["GOOS"] != "" {
		c.platform = built["GOOS"] + "/" + built["GOARCH"]
	}
	for _, module := range append(info.Deps, &debug.Module{Path: record.GoLibrary, Version: goVersion(info.GoVersion)}) {
		c.link(0, c.add(goModule(module)))
	}
	return true
}

func goModule(module *debug.Module) Package {
	found := record.Dependency{Package: record.Package{Kind: record.Go, Name: module.Path}, Loaded: true}
	if module.Replace != nil {
		module = module.Replace
	}
	if found.Local = !strings.HasPrefix(module.Version, "v"); !found.Local {
		found.Name, found.Version = module.Path, module.Version
	}
	return Package{Dependency: found}
}

// goVersion writes a toolchain's name, such as go1.21rc2, as the version that Go's
// advisories use for it. It is "" for a development build.
func goVersion(name string) string {
	name, _, _ = strings.Cut(strings.ReplaceAll(name, "-", " "), " ")
	version, isRelease := strings.CutPrefix(name, "go")
	if !isRelease {
		return ""
	}
	suffix := ""
	for _, stage := range []string{"rc", "beta"} {
		if before, number, found := strings.Cut(version, stage); found {
			version, suffix = before, "-"+stage+"."+number
		}
	}
	return "v" + version + strings.Repeat(".0", max(2-strings.Count(version, "."), 0)) + suffix
}
