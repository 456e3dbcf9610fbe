package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func explainFlagError(command *cobra.Command, err error) error {
	// The flags of a mistyped command are not the mistake.
	if words := command.Flags().Args(); command.HasSubCommands() && len(words) > 0 {
		return unknownCommand(command, words[0])
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("--%s %s: %w", invalid.GetFlag().Name, invalid.GetValue(), invalid.Unwrap())
	}
	hint := ""
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
		if unknown.GetSpecifiedShortnames() == "" {
			hint = suggest.Hint("--"+unknown.GetSpecifiedName(), names)
		}
		if name, value, spaced := strings.Cut(unknown.GetSpecifiedName(), " "); spaced && !strings.Contains(value, " ") && name != "" {
			hint = "; a flag and its value are two arguments, or are joined as --" + name + "=" + value
		} else if spaced {
			hint = "; this is one argument with spaces in it, and each word must be its own"
		}
		if hint == "" && command.Flags().Lookup("command") != nil {
			hint = "; a server's own flags go after --"
		}
	}
	return fmt.Errorf("%w%s\n  See: %s --help", err, hint, command.CommandPath())
}

// parsed is a flag whose value a function reads.
type parsed[T any] struct {
	value *T
	kind  string
	parse func(string) (T, error)
	show  func(T) string
}

func (p parsed[T]) Type() string { return p.kind }

func (p parsed[T]) String() string { return p.show(*p.value) }

func (p parsed[T]) Set(text string) error {
	value, err := p.parse(text)
	if err == nil {
		*p.value = value
	}
	return err
}

// choiceFlag declares a flag that takes one of a few words, and completes them.
func choiceFlag[T ~string](command *cobra.Command, value *T, name, usage string, choices ...T) {
	words := make([]string, len(choices))
	for index, choice := range choices {
		words[index] = string(choice)
	}
	parse := func(text string) (T, error) {
		if text = strings.ToLower(text); !slices.Contains(words, text) {
			return "", fmt.Errorf("use one of %s", strings.Join(words, ", "))
		}
		return T(text), nil
	}
	command.Flags().Var(parsed[T]{value, "WORD", parse, func(choice T) string { return string(choice) }}, name, usage+": "+strings.Join(words, ", "))
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func gateFlag(command *cobra.Command, gate *rule.Severity) {
	*gate = rule.Medium
	choiceFlag(command, gate, "fail-on", "exit 2 on a finding of this `SEVERITY` or above", rule.Severities()...)
}

// limitFlags declares the flags that raise the limits.
func limitFlags(command *cobra.Command, limits *mcpwitness.Limits) {
	*limits = mcpwitness.Limits(limit.Limits{}.OrDefault())
	flags := command.Flags()
	flags.Var(sizeValue(&limits.MessageBytes), limit.MessageFlag, "limit on one message")
	flags.Var(sizeValue(&limits.FileBytes), limit.FileFlag, "limit on one input file")
	flags.Var(countValue(&limits.Depth), limit.DepthFlag, "limit on the nesting of JSON")
	flags.Var(countValue(&limits.Tools), limit.ToolsFlag, "limit on the entries of one list")
	flags.Var(countValue(&limits.Pages), limit.PagesFlag, "limit on the pages of one list")
	flags.Var(durationValue(&limits.Startup), limit.StartupFlag, "limit on start-up, a package's download apart")
	flags.Var(durationValue(&limits.Call), limit.CallFlag, "limit on one call")
	flags.Var(durationValue(&limits.Audit), limit.AuditFlag, "limit on the whole job")
}

func sizeValue(size *int64) pflag.Value {
	return parsed[int64]{size, "SIZE", func(text string) (int64, error) {
		digits := strings.TrimRight(text, "KMGkmgiBb ")
		unit := strings.TrimRight(strings.ToUpper(strings.TrimSpace(text[len(digits):])), "IB")
		shift, known := map[string]int{"": 0, "K": 10, "M": 20, "G": 30}[unit]
		number, err := strconv.ParseInt(digits, 10, 64)
		if err != nil || !known || number <= 0 || number > math.MaxInt64>>(shift+8) {
			return 0, errors.New("use a size such as 500KiB or 64MiB")
		}
		return number << shift, nil
	}, limit.Size}
}

func countValue(count *int) pflag.Value {
	return parsed[int]{count, "N", func(text string) (int, error) {
		number, err := strconv.Atoi(text)
		if err != nil || number <= 0 {
			return 0, errors.New("use a whole number above zero")
		}
		return number, nil
	}, strconv.Itoa}
}

func durationValue(duration *time.Duration) pflag.Value {
	return parsed[time.Duration]{duration, "TIME", func(text string) (time.Duration, error) {
		length, err := time.ParseDuration(text)
		if err != nil {
			length, err = time.ParseDuration(text + "s")
		}
		if err != nil || length <= 0 {
			return 0, errors.New("use a length of time such as 30s or 5m")
		}
		return length, nil
	}, time.Duration.String}
}

func minExercisedFlag(command *cobra.Command, least **int) {
	command.Flags().Var(parsed[*int]{least, "PERCENT", func(text string) (*int, error) {
		percent, err := strconv.Atoi(strings.TrimSuffix(text, "%"))
		if err != nil || percent < 0 || percent > 100 {
			return nil, errors.New("use a whole number from 0 to 100")
		}
		return &percent, nil
	}, func(percent *int) string { return strconv.Itoa(*cmp.Or(percent, new(judge.DefaultMinExercised))) }},
		"min-exercised", "exit 1 if a sandboxed audit exercises under this `PERCENT` of the tools that it may call")
}

func ledgerFlag(command *cobra.Command, recorder *ledger.Recorder) {
	command.Flags().StringVar(&recorder.Dir, "ledger", "", "check the harness frozen in the ledger `DIR`, and record this run there")
}

func recordFlag(command *cobra.Command, path *string) {
	command.Flags().Var(parsed[string]{path, "string", func(text string) (string, error) {
		if text == "-" {
			return "", errors.New("it needs a file, because stdout carries the report")
		}
		return text, nil
	}, strings.Clone}, "record", "save the redacted record in `FILE`")
}

func policyFlag(command *cobra.Command, policy *record.Policy) {
	choiceFlag(command, policy, "probe", "the `POLICY` on which tools may be called (the default makes no real write)",
		record.ProbeNone, record.ProbeReadOnly, record.ProbeAll)
}

func stallFlag(command *cobra.Command, timeout *time.Duration) {
	command.Flags().Var(durationValue(timeout), "stall-timeout", "the `TIME` that a call has to give up on a silent upstream in the sandbox")
	command.Flags().Lookup("stall-timeout").DefValue = "15s" // or --call-timeout, if that is less
}

// refuseFlags refuses the first of some flags that was given.
func refuseFlags(command *cobra.Command, why string, names ...string) error {
	for _, name := range names {
		if command.Flags().Changed(name) {
			return fmt.Errorf("--%s %s", name, why)
		}
	}
	return nil
}
