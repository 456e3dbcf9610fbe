package launch

import (
	"strings"

	"github.com/mcpwitness/mcpwitness/rule"
)

// A launcher gains flags faster than a list of them is kept up. Most new ones take a
// value, so these are the long flags that take none: those of npm 11 (with pnpm's, yarn's
// and bun's), of uv 0.12 (with pip's and pipx's), and of docker run.
const (
	npmSwitches = "all allow-same-version audit bin-links browser bypass-2fa color commit-hooks dangerously-allow-all-scripts description " +
		"dev dry-run engine-strict force foreground-scripts format-package-lock fund git-tag-version global global-style if-present " +
		"ignore-scripts include-staged include-workspace-root init-private install-links json legacy-bundling legacy-peer-deps link local " +
		"long offline omit-lockfile-registry-resolved optional package-lock package-lock-only parseable allow-scripts-pending " +
		"allow-scripts-pin prefer-dedupe prefer-offline prefer-online production progress provenance read-only rebuild-bundle save " +
		"save-bundle save-dev save-exact save-optional save-peer save-prod shrinkwrap strict-peer-deps strict-allow-scripts strict-ssl " +
		"timing unicode update-notifier usage version workspaces workspaces-update ws yes no quiet silent verbose help " +
		"always-spawn ignore-existing shell-auto-fallback bun shell-mode recursive workspace-root frozen-lockfile prod use-stderr stream"
	uvSwitches = "active all-extras all-groups all-packages break-system-packages check compile-bytecode dry-run exact force frozen " +
		"gui-script isolated lfs locked managed-python native-tls offline only-dev dev preview refresh reinstall require-hashes strict " +
		"system system-certs user upgrade help module quiet script verbose version show-resolution pre force-reinstall " +
		"disable-pip-version-check ignore-installed system-site-packages path pypackages global include-deps fetch-missing-python"
	dockerSwitches = "rm interactive tty detach init privileged read-only publish-all quiet oom-kill-disable sig-proxy " +
		"disable-content-trust use-api-socket replace rmi tls-verify env-host http-proxy read-only-tmpfs rootfs passwd"
)

// dialect is a launcher's way with flags.
type dialect struct {
	// short holds the short flags that take a value.
	short, switches string
}

var (
	npmFlags    = dialect{"-p -c -w -C -L -F", npmSwitches}
	uvFlags     = dialect{"-w -p -i -f -c -P -r -e -t -b -C", uvSwitches}
	dockerFlags = dialect{"-a -c -e -h -l -m -p -u -v -w", dockerSwitches}
	dnxFlags    = dialect{"-v", "yes prerelease interactive allow-roll-forward ignore-failed-sources disable-parallel"}
)

func (d dialect) isSwitch(flag string) bool {
	return listed(d.switches, flag[2:]) || strings.HasPrefix(flag, "--no-") && !strings.HasSuffix(flag, "-package") && flag != "--no-extra" && flag != "--no-group"
}

func (d dialect) parse(args []word) (options, []word) {
	return parseOptions(args, d.short+valuedLongFlags(args, d.isSwitch))
}

// operands returns the arguments that are neither flags nor their values.
func (d dialect) operands(args []word) (found []word) {
	valued := d.short + valuedLongFlags(args, d.isSwitch)
	for len(args) > 0 {
		if _, args = parseOptions(args, valued); len(args) > 0 {
			found, args = append(found, args[0]), args[1:]
		}
	}
	return found
}

// valuedLongFlags lists those among some arguments. One that another flag follows has no value.
func valuedLongFlags(args []word, isSwitch func(flag string) bool) string {
	const most = 200
	var flags strings.Builder
	for at, arg := range args[:min(len(args), most)] {
		if len(arg.text) > 2 && strings.HasPrefix(arg.text, "--") && !strings.ContainsAny(arg.text, "= ") && !isSwitch(arg.text) &&
			(at+1 == len(args) || !strings.HasPrefix(args[at+1].text, "-") || listed("--arg --pip-args --node-options", arg.text)) {
			flags.WriteString(" " + arg.text)
		}
	}
	return flags.String()
}

var takesAddress = pattern(`^--(?:from|spec|with.*|package|call|reg|.*(?:registry|index|proxy|url|link|host|mirror|requirement|constraint|override).*)$|^-.$`)

// doubt reports a flag that is taken to have a value, where it may be a switch and its
// value the package.
func (r *reader) doubt(program string, parsed options, hasPackage bool) {
	for at, given := range parsed {
		if given.apart && !takesAddress(given.flag) && (isAddress(given.value.text) || !hasPackage && at == len(parsed)-1) {
			r.notUnderstood(rule.Medium, given.value, "%s is either the value of %s or what %s runs; join a flag to its value with =", given.value.text, given.flag, program)
		}
	}
}
