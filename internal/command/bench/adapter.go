package bench

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/itchyny/gojq"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/yamlfile"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
)

// adapterFile is the YAML or JSON that describes another program as a detector.
type adapterFile struct {
	Name      string              `yaml:"name"`
	Command   []string            `yaml:"command"`
	Env       map[string]string   `yaml:"env"`
	Stdin     bool                `yaml:"stdin"`
	Reads     string              `yaml:"reads"`
	Output    string              `yaml:"output"`
	Format    outputFormat        `yaml:"format"`
	Findings  string              `yaml:"findings"`
	ExitCodes []int               `yaml:"exitCodes"`
	Timeout   string              `yaml:"timeout"`
	Only      []string            `yaml:"only"`
	Rules     map[string]ruleList `yaml:"rules"`
}

// ruleList is one rule name or a list of them.
type ruleList []string

// UnmarshalYAML implements [yaml.InterfaceUnmarshaler].
func (l *ruleList) UnmarshalYAML(decode func(any) error) error {
	var one string
	if decode(&one) == nil {
		*l = ruleList{one}
		return nil
	}
	return decode((*[]string)(l))
}

// Adapter runs another program as a [Detector].
type Adapter struct {
	file    adapterFile
	folder  string
	extract *gojq.Code
	timeout time.Duration
}

const (
	readsCatalog   = "catalog"
	toStdout       = "stdout"
	defaultTimeout = time.Minute
)

// LoadAdapter reads an adapter file and checks that its program exists.
func LoadAdapter(path string) (*Adapter, error) {
	const largest = 1 << 20
	text, err := files.ReadSmall(path, largest)
	if err != nil {
		return nil, err
	}
	adapter := &Adapter{timeout: defaultTimeout}
	if adapter.folder, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return nil, err
	}
	file := &adapter.file
	if err := yamlfile.Decode(text, file, yaml.Strict()); err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	file.Name = cmp.Or(file.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	file.Output, file.Format = cmp.Or(file.Output, toStdout), cmp.Or(file.Format, asJSON)
	if len(file.ExitCodes) == 0 {
		file.ExitCodes = []int{0}
	}
	if fault := cmp.Or(adapter.checkCommand(), adapter.checkOutput()); fault != nil {
		return nil, fmt.Errorf("%s:%d: %w", path, lineOf(text, "", "$", fault.field), fault)
	}
	return adapter, nil
}

func (a *Adapter) checkCommand() *fieldError {
	file := &a.file
	if len(file.Command) == 0 {
		return &fieldError{"command", `is missing; give a list such as [scanner, "${FIXTURE}"]`}
	}
	if !slices.Contains([]string{"", "fixture", readsCatalog}, file.Reads) {
		return &fieldError{"reads", "must be fixture or catalog"}
	}
	if !file.Stdin && !slices.ContainsFunc(file.Command, func(arg string) bool {
		return strings.Contains(arg, "${FIXTURE}") || strings.Contains(arg, "${DIR}")
	}) {
		return &fieldError{"command", "is never told of the case; use ${FIXTURE} or ${DIR} in it, or set stdin: true"}
	}
	program, err := spawn.FindProgram(a.expand(file.Command[0], ""), a.folder)
	if err != nil {
		return &fieldError{"command", "cannot be run: " + err.Error()}
	}
	file.Command[0] = program
	for _, name := range slices.Sorted(maps.Keys(file.Env)) {
		for _, reference := range variable().FindAllStringSubmatch(file.Env[name], -1) {
			if _, set := os.LookupEnv(reference[1]); !set && a.expand(reference[0], "") == reference[0] {
				return &fieldError{"env", fmt.Sprintf("uses the variable %s, which is not set", reference[1])}
			}
		}
	}
	if file.Timeout != "" {
		if a.timeout, err = time.ParseDuration(file.Timeout); err != nil || a.timeout <= 0 {
			return &fieldError{"timeout", "must be a duration such as 30s"}
		}
	}
	return nil
}

func (a *Adapter) checkOutput() *fieldError {
	file := &a.file
	expression := file.Findings
	switch {
	case !slices.Contains([]outputFormat{asJSON, asJSONLines, asText, asSARIF}, file.Format):
		return &fieldError{"format", "must be json, jsonl, text or sarif"}
	case !filepath.IsLocal(strings.TrimPrefix(file.Output, "${DIR}/")):
		// A shared file would hand one case the report of another.
		return &fieldError{"output", "must be stdout, or the name of a file in the detector's working folder"}
	case expression == "" && file.Format != asSARIF:
		return &fieldError{"findings", "is missing; give a jq expression such as '.findings[] | {rule, tool}', or set format: sarif"}
	case expression == "":
		expression = sarifFindings
	}
	query, err := gojq.Parse(expression)
	if err == nil {
		a.extract, err = gojq.Compile(query)
	}
	if err != nil {
		return &fieldError{"findings", "is not valid jq: " + err.Error()}
	}
	for _, rules := range file.Rules {
		if len(rules) == 0 || slices.Contains(rules, "") {
			return &fieldError{"rules", `maps a name to nothing; to leave findings out, use "only" or a jq select`}
		}
	}
	return nil
}

// Name implements [Detector].
func (a *Adapter) Name() string { return a.file.Name }

// Vocabulary implements [Detector].
func (a *Adapter) Vocabulary() Vocabulary {
	return vocabularyOf(a.file.Rules)
}

func vocabularyOf(lists map[string]ruleList) Vocabulary {
	rules := map[string][]string{}
	for name, list := range lists {
		rules[name] = list
	}
	return Vocabulary{Own: len(rules) == 0, Rules: rules}
}

var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{(\w+)\}`) })

// expand fills in the adapter's own variables, given the staged fixture's path.
func (a *Adapter) expand(text, staged string) string {
	folder := filepath.Dir(staged)
	return strings.NewReplacer(
		"${FIXTURE}", staged,
		"${DIR}", folder,
		"${OUTPUT}", filepath.Join(folder, strings.TrimPrefix(a.file.Output, "${DIR}/")),
		"${ADAPTER}", a.folder,
	).Replace(text)
}

// environment returns the variables that the adapter file names.
func (a *Adapter) environment(staged string) map[string]string {
	env := map[string]string{}
	for name, value := range a.file.Env {
		env[name] = variable().ReplaceAllStringFunc(a.expand(value, staged), os.ExpandEnv)
	}
	return env
}
