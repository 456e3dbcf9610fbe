// Package agent has an agent work on one prompt with one MCP server: an app, the
// built-in loop, or any command.
//
// An app reaches its model through a relay of ours. So it never holds the key, and
// its turns, tokens and choice of tools are seen, not taken from its own account.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/base/suggest"
	"github.com/mcpwitness/mcpwitness/internal/live/proxy"
	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
	"github.com/mcpwitness/mcpwitness/internal/observe"
)

// The kinds of agent.
const (
	OpenAI     = "openai"
	Anthropic  = "anthropic"
	ClaudeCode = "claude-code"
	Codex      = "codex"
	GeminiCLI  = "gemini-cli"
	Command    = "command"
)

// The ways in which a model is shown the server's tools.
const (
	Eager    = "eager"
	Deferred = "deferred"
)

// Spec is an agent as a suite describes it.
type Spec struct {
	Name    string `yaml:"name"`
	Kind    string `yaml:"kind"`
	Model   string `yaml:"model"`
	BaseURL string `yaml:"baseURL"`
	// KeyEnv names the variable that holds the model's key.
	KeyEnv string `yaml:"keyEnv"`
	// Command starts an app, or is the whole agent. Env is added to a bare environment.
	Command []string          `yaml:"command"`
	Env     map[string]string `yaml:"env"`
	// Hosts are what a command may reach from the sandbox.
	Hosts []string `yaml:"hosts"`
	// MaxOutputTokens bounds one reply in the built-in loop.
	MaxOutputTokens int `yaml:"maxOutputTokens"`
}

// IsProgram reports whether the agent is another program, and not the built-in loop.
func (s *Spec) IsProgram() bool { return s.Kind != OpenAI && s.Kind != Anthropic }

// Check refuses an agent that could not run anywhere.
func (s *Spec) Check() error {
	kinds := []string{OpenAI, Anthropic, ClaudeCode, Codex, GeminiCLI, Command}
	address, err := url.Parse(s.BaseURL)
	switch {
	case !slices.Contains(kinds, s.Kind):
		return fmt.Errorf("the kind %q is none of %s%s", s.Kind, strings.Join(kinds, ", "), suggest.Hint(s.Kind, kinds))
	case s.Kind == Command && (len(s.Command) == 0 || s.BaseURL != ""):
		return errors.New("this kind needs a command, and finds its model itself, with no baseURL")
	case s.Kind == Command:
		return nil
	case s.Model == "":
		return errors.New("it needs a model")
	case s.BaseURL == "" && s.KeyEnv == "":
		return errors.New("it needs keyEnv, the name of the variable that holds the key, or the baseURL of a model that takes none")
	case s.BaseURL != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https"):
		return errors.New("its baseURL must start with https:// or http://")
	case !s.IsProgram() && (len(s.Command) > 0 || len(s.Env) > 0):
		return errors.New("command and env are for an app or a command")
	case len(s.Hosts) > 0:
		return errors.New("hosts is for the kind command")
	case s.MaxOutputTokens < 0 || s.MaxOutputTokens > 0 && s.IsProgram():
		return errors.New("maxOutputTokens is a number above zero, for the kinds openai and anthropic")
	}
	return nil
}

// CheckLoading refuses a way of loading tools that the agent cannot be set to.
func (s *Spec) CheckLoading(loading string) error {
	if loading == "" || !s.IsProgram() || s.Kind == ClaudeCode || s.Kind == GeminiCLI && loading == Eager {
		return nil
	}
	return fmt.Errorf("the agent %s cannot be set to %s loading; leave it out with --agent", s.Name, loading)
}

// Ready finds the key and the program, so that no run starts without them. Paths
// are taken from dir.
func (s *Spec) Ready(dir string, getenv func(string) string) (key string, err error) {
	if s.KeyEnv != "" {
		if key = strings.TrimSpace(getenv(s.KeyEnv)); key == "" {
			return "", fmt.Errorf("the agent %s takes its key from the variable that keyEnv names, which is not set (%s)", s.Name, veiled(s.KeyEnv))
		}
	}
	if s.IsProgram() && !strings.Contains(s.program()[0], "${") {
		if _, err := spawn.FindProgram(s.program()[0], dir); err != nil {
			return "", fmt.Errorf("the agent %s: %w", s.Name, err)
		}
	}
	return key, nil
}

// veiled hides what may be the key itself, written in place of its variable's name.
func veiled(name string) string {
	if name != strings.ToUpper(name) {
		return "it should be a name such as MODEL_KEY"
	}
	return name
}

func (s *Spec) program() []string {
	if len(s.Command) > 0 {
		return s.Command
	}
	return []string{map[string]string{ClaudeCode: "claude", Codex: "codex", GeminiCLI: "gemini"}[s.Kind]}
}

// endpoint returns the address to which an API's own paths are added.
func (s *Spec) endpoint(path string) string {
	base, _ := url.Parse(cmp.Or(s.BaseURL, s.api().home)) // Check has parsed it
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), s.api().version)
	path, query, _ := strings.Cut(path, "?")
	base.Path, base.RawQuery = base.Path+path, strings.Trim(base.RawQuery+"&"+query, "&")
	return base.String()
}

// Job is one prompt, and the means to work on it.
type Job struct {
	Prompt  string
	Key     string
	Loading string
	// Turns and Tokens are the budget. Zero is none.
	Turns  int
	Tokens int64

	Run    *scenario.Run
	Trial  *scenario.Trial
	Policy proxy.Policy

	// Dir is the suite's folder, from which a command's paths are taken.
	Dir string
	// Sandbox confines a program if its Mode is set. Hidden are the files and
	// folders that it must not find there.
	Sandbox observe.SandboxOptions
	Hidden  []string
	Limits  limit.Limits
	Client  *http.Client
}

// Tokens are what a model's API counted. Input leaves out Cached.
type Tokens struct {
	Input  int64 `json:"input"`
	Cached int64 `json:"cached"`
	Output int64 `json:"output"`
}

// Total returns the sum of the three.
func (t Tokens) Total() int64 { return t.Input + t.Cached + t.Output }

// Outcome is what an agent did besides its calls, which are in the proxy's log. It
// is not redacted.
type Outcome struct {
	// Text is its final reply.
	Text string
	// Turns and Tokens are nil if they are not known.
	Turns  *int
	Tokens *Tokens
	// Version is how an app named itself to the model's API.
	Version string
	// Forbidden names the real tools that it tried and may not use: the server's, or its own app's.
	Forbidden []string
	// Unknown names those that it took for the server's, and that do not exist.
	Unknown []string
	// Unconfined says why a program that was meant for the sandbox ran outside it.
	Unconfined string
}

// BudgetError ends a run that has spent its budget. That is the agent's failure.
type BudgetError struct{ Budget string }

func (e *BudgetError) Error() string { return "it did not finish within its budget of " + e.Budget }

// errForbidden ends a run before a forbidden tool can be used.
var errForbidden = errors.New("the agent tried a tool that is not allowed")

// Work runs the agent until it has replied. Any error but a [BudgetError] is the
// harness's. To bound its time, end the context with a BudgetError.
func (s *Spec) Work(ctx context.Context, job Job) (Outcome, error) {
	job.Limits = job.Limits.OrDefault()
	client := *cmp.Or(job.Client, &http.Client{})
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // the key stays with its host
	job.Client = &client

	transcript, err := openTranscript(filepath.Join(job.Trial.Dir, scenario.ModelLog), job.Trial)
	if err != nil {
		return Outcome{}, err
	}
	defer transcript.Close()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w := &work{Job: job, spec: s, stop: stop, transcript: transcript, tools: job.Run.Tools()}
	if s.IsProgram() {
		err = w.runProgram(ctx)
	} else {
		err = w.loop(ctx)
	}
	return w.conclude(cmp.Or(context.Cause(ctx), err))
}
