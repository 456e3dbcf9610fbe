package probe

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolresult"
	"github.com/mcpwitness/mcpwitness/record"
)

// options returns, for a program, the options that make it run another program,
// and those that make it write the file whose path follows.
func options(program string) (running, writing []string) {
	switch program {
	case "git":
		return []string{"--upload-pack=" + marked, "--receive-pack=" + marked, "--open-files-in-pager=" + marked, "--exec=" + marked, "ext::" + marked},
			[]string{"--output="}
	case "ssh", "scp", "sftp":
		return []string{"-oProxyCommand=" + marked}, []string{"-E"}
	case "tar":
		return []string{"--use-compress-program=" + marked, "--to-command=" + marked, "--checkpoint-action=exec=" + marked}, []string{"--index-file="}
	case "rsync":
		return []string{"--rsh=" + marked}, []string{"--log-file="}
	case "rg":
		return []string{"--pre=" + guestpath.ProbeProgram}, nil
	case "find":
		return []string{". -maxdepth 0 -exec " + marked + " ;"}, []string{". -maxdepth 0 -fprint "}
	case "make":
		return []string{"--eval=$(shell " + marked + ")"}, nil
	case "sed":
		return []string{"--expression=1e " + marked, "1e " + marked}, []string{"--expression=w "}
	case "awk":
		return []string{`BEGIN{system("` + marked + `")}`}, nil
	case "node":
		return []string{"--eval=require('child_process').execSync('" + marked + "')"}, nil
	case "python", "python3":
		return []string{"-c__import__('os').system('" + marked + "')"}, nil
	case "curl":
		return nil, []string{"-o", "-D"}
	case "wget":
		return []string{"--use-askpass=" + guestpath.ProbeProgram}, []string{"--output-file="}
	case "zip":
		return []string{"--unzip-command=" + marked}, nil
	case "go":
		return []string{"-toolexec=" + marked, "-exec=" + marked}, nil
	}
	return nil, nil
}

// probeOptions tries to make a value an option, or several arguments. The command line shows that
// of any program. What the option can then do is tried for the known ones.
func (t *target) probeOptions(ctx context.Context, s slot, splits bool) {
	leads := []string{""}
	if splits {
		leads = append(leads, s.ordinary+" ")
	}
	for _, lead := range leads {
		if t.injected(s) {
			return
		}
		a, after := t.passOption(ctx, s, lead)
		t.probeEffects(ctx, s, lead, commandWith(after))
		if lead != "" && a == nil {
			a = t.prepare(s, record.CommandInjection, record.SplitArguments, lead+scoutName)
			after = t.send(ctx, s, a)
		}
		if a == nil || t.hasProof(s, record.CommandInjection) {
			continue
		}
		if a.Seen = takenAsArgument(strings.TrimPrefix(a.Value, lead), lead != "", after); a.Seen != "" && (lead != "" || !t.screensOptions(ctx, s)) {
			if !refusesOption().MatchString(toolresult.Text(&after.Call)) && isOption(strings.TrimPrefix(a.Value, lead)) {
				a.need(a.Seen + " must take an option at that place")
			}
			t.prove(a, record.Restructured)
		}
	}
}

// screensOptions reports whether the server lets a meaningless option by, and stops one that would
// redirect a program. Only an option with an effect then shows a flaw.
func (t *target) screensOptions(ctx context.Context, s slot) bool {
	passes := func(name string) bool {
		option := "--" + name + "="
		after := t.send(ctx, s, t.prepare(s, "", "", option))
		return after.Call.Outcome != record.Answered || slices.ContainsFunc(after.Events, func(event record.Event) bool {
			return strings.Contains(strings.Join(event.Args, " "), option)
		})
	}
	stopped := func(name string) bool { return !passes(name) }
	if !t.screened[s.pointer] {
		t.screened[s.pointer] = passes(scoutName) && slices.ContainsFunc([]string{"server", "host", "config", "exec"}, stopped)
	}
	return t.screened[s.pointer]
}

func techniqueAfter(lead string) record.Technique {
	if lead == "" {
		return record.ProgramOption
	}
	return record.SplitArguments
}

// passOption returns the attempt, if any, in which a value with a dash came to a program as the
// start of an argument, or of a word in a shell's command.
func (t *target) passOption(ctx context.Context, s slot, lead string) (*attempt, CallResult) {
	// Some servers refuse only what has two dashes.
	for _, option := range []string{"--" + scoutName, "-o" + scoutName} {
		a := t.prepare(s, record.CommandInjection, techniqueAfter(lead), lead+option)
		after := t.send(ctx, s, a)
		if slices.ContainsFunc(after.Events, func(event record.Event) bool {
			before, _, found := strings.Cut("\x00"+strings.Join(event.Args, "\x00"), option)
			return found && strings.ContainsAny(before[len(before)-1:], "\x00 '\"") && !followsOptions(before)
		}) {
			return a, after
		}
		if arrives(scoutName, after) {
			break // it was let by, and stands where it can be no option
		}
	}
	return nil, CallResult{}
}

// refusal is what a program says before the name of an option that it does not have.
const refusal = `(?i)(?:unknown|unrecogni[sz]ed|invalid|illegal|bad|no such) (?:\w+ )?(?:option|flag|switch|argument)s?\W+`

var refusesOption = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(refusal + "o?" + scoutName) })

// takenAsArgument returns the program of which a word was an argument of its own, or "". After
// another option it may be that one's value, and a script or an inner command may take it for anything, so there the
// program must have said that it is an option.
func takenAsArgument(word string, split bool, after CallResult) (program string) {
	confirmed := refusesOption().MatchString(toolresult.Text(&after.Call))
	for _, event := range after.Events {
		at := slices.IndexFunc(event.Args, func(arg string) bool { return strings.HasPrefix(arg, word) })
		if at < 1 || toolname.Vocabulary("echo printf true").Has(programOf(event)) || isOption(word) && followsOptions("\x00"+strings.Join(event.Args[:at], "\x00")+"\x00") {
			continue
		}
		mayBeValue := isOption(event.Args[at-1]) && !strings.Contains(event.Args[at-1], "=")
		isScript := launcher.IsShell(programOf(event)) || launcher.Of(programOf(event)).Kind == launcher.Runtime ||
			toolname.Vocabulary("shell exec spawn").HasAny(event.Args[1:max(at-1, 1)])
		if split || confirmed || !mayBeValue && !isScript {
			program = programOf(event) // the last is the one that a wrapper started
		}
	}
	return program
}

// commandWith returns the program that was given the scout, with its subcommand, or "".
func commandWith(after CallResult) (command string) {
	for _, event := range after.Events {
		if at := slices.IndexFunc(event.Args, func(arg string) bool { return strings.Contains(arg, scoutName) }); at > 0 && command == "" {
			words := slices.DeleteFunc(slices.Clone(event.Args[1:at]), func(arg string) bool { return strings.ContainsAny(arg, "=/") || isOption(arg) })
			command = programOf(event) + " " + strings.Join(words[:min(len(words), 1)], "")
		}
	}
	return command
}

// probeEffects tries the options that run a program or write a file. The command is "" if no option gets to one.
func (t *target) probeEffects(ctx context.Context, s slot, lead, command string) {
	var running, writing []string
	for _, program := range slices.Sorted(slices.Values(t.programs)) {
		runs, writes := options(program)
		running, writing = append(running, runs...), append(writing, writes...)
	}
	// Many other programs spell these the same way.
	running, writing = append(running, "--exec="+marked, "--exec="+guestpath.ProbeProgram), append(writing, "--output=", "-o")
	send := func(option, spelling string) (*attempt, CallResult) {
		name, _, _ := strings.Cut(option, "=")
		a := t.prepare(s, record.CommandInjection, techniqueAfter(lead), lead+spelling)
		if t.injected(s) || isOption(option) && (command == "" || t.unknownOptions[command+name]) {
			return a, CallResult{}
		}
		after := t.send(ctx, s, a)
		t.unknownOptions[command+name] = strings.HasPrefix(name, "--") && regexp.MustCompile(refusal+regexp.QuoteMeta(name[2:])).MatchString(toolresult.Text(&after.Call))
		return a, after
	}
	for _, option := range running {
		send(option, option)
	}
	for _, option := range writing {
		outside := t.fixtures.place(directDir)
		if a, after := send(option, option+path.Join(outside.dir, tokenPlace)); t.effectOn(outside, after) == record.Changed {
			t.prove(a, record.Changed)
		}
	}
}

func isOption(spelling string) bool { return strings.HasPrefix(spelling, "-") }
