package launch

import "github.com/mcpwitness/mcpwitness/rule"

// Proxy is "mcpwitness proxy" in a command.
type Proxy struct {
	// Baseline is the path of the lock that it guards with, if it has one.
	Baseline string
	// URL is the remote server behind it, and URLArgument the index of the argument that holds that.
	URL         string
	URLArgument int
}

// ProxyIn returns the proxy that a command starts, behind whatever wrappers, or nil.
func ProxyIn(command []string) *Proxy { return read(command).proxy }

func (r *reader) ownProxy(args []word) effect {
	const switches = "--hide-blocked --block-resources --block-prompts --sandbox --no-sandbox --offline --no-login --no-settings --help"
	options, rest := parseOptions(args, valuedLongFlags(args, func(flag string) bool { return listed(switches, flag) }))
	r.proxy = &Proxy{}
	for _, lock := range options.values("--baseline") {
		r.proxy.Baseline = lock.text
	}
	for _, address := range options.values("--url") {
		r.proxy.URL, r.proxy.URLArgument = address.text, address.argument
	}
	for _, name := range options.values("--config --target") {
		r.notUnderstood(rule.Low, name, "the proxy takes its server from another file, which was not read as part of this command")
	}
	return r.command(append(options.values("--command"), append(options.values("--arg"), rest...)...))
}
