package ledger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
)

// Frozen starts a phase. Its artifacts are the manifest of the harness, and its plan if it has one.
type Frozen struct {
	Phase string `json:"phase"`
	Files int    `json:"files"`
	// Skipped is what lay under the paths and was not hashed.
	Skipped Skipped `json:"skipped,omitzero"`
	// Since is the phase before this one, and Changes how the harness differs.
	Since   string  `json:"since,omitempty"`
	Changes Changes `json:"changes,omitzero"`
	Note    string  `json:"note,omitempty"`
}

// Kind implements [Data].
func (Frozen) Kind() Kind { return KindFrozen }

// Summary implements [Data].
func (f Frozen) Summary() string {
	summary := f.Phase + ": " + display.Count(f.Files, "file")
	if f.Skipped.Count > 0 {
		summary += ", leaving out " + f.Skipped.String()
	}
	if f.Changes.Count > 0 {
		summary += "; since " + f.Since + ": " + f.Changes.String()
	} else if f.Since != "" {
		summary += "; the same as in " + f.Since
	}
	return strings.TrimSuffix(summary+"; "+f.Note, "; ")
}

// Freeze says what to freeze.
type Freeze struct {
	// Paths are files and folders. Exclude holds patterns for the ends of paths.
	Paths, Exclude []string
	// Plan is the one file among them that is stored, for the report to quote. It may be empty.
	Plan string
	// Phase defaults to the next of phase-1, phase-2 and so on.
	Phase, Note string
}

// phase is a freeze as the log has it.
type phase struct {
	Frozen
	event *Event
}

type eventSource func(context.Context, func(*Event) error) error

func readPhases(ctx context.Context, events eventSource) (phases []phase, err error) {
	err = events(ctx, func(event *Event) error {
		if event.Kind != KindFrozen {
			return nil
		}
		frozen, err := decode[Frozen](event)
		phases = append(phases, phase{frozen, event})
		return err
	})
	return phases, err
}

func (l *Ledger) manifestOf(frozen phase) (*manifest, error) {
	artifact, _ := frozen.event.Artifact(manifestName) // Read refuses the empty one
	content, err := l.Read(artifact)
	if err != nil {
		return nil, err
	}
	harness := new(manifest)
	if err = files.Unmarshal(string(content), harness, 0); err == nil {
		err = files.CheckFormat(harness.Format, manifestFormat)
	}
	if err != nil {
		return nil, fmt.Errorf("the manifest of %s: %w", frozen.Phase, err)
	}
	return harness, nil
}

// Harness returns the digest of each file that an event froze, by its path from the ledger's folder.
func (l *Ledger) Harness(event *Event, frozen Frozen) (map[string]string, error) {
	harness, err := l.manifestOf(phase{frozen, event})
	if err != nil {
		return nil, err
	}
	return harness.Files, nil
}

// readPlan returns the plan as the harness has it, if one is asked for.
func readPlan(file string, harness *manifest) ([]Attachment, error) {
	const longest = 1 << 20
	if file == "" {
		return nil, nil
	}
	plan, err := (Screen{MaxBytes: longest}).read(file)
	if err == nil && !slices.Contains(slices.Collect(maps.Values(harness.Files)), plan.Digest) {
		err = fmt.Errorf("the plan %s is not among the files to freeze; name it there too", file)
	}
	return []Attachment{plan}, err
}

// Freeze hashes a harness and starts a phase. If the current phase is that
// already, it returns that phase and added is false.
func (l *Ledger) Freeze(ctx context.Context, request Freeze) (frozen Frozen, added bool, err error) {
	harness, err := l.newManifest(ctx, request)
	if err != nil {
		return Frozen{}, false, err
	}
	content, err := json.Marshal(harness, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return Frozen{}, false, err
	}
	plan, err := readPlan(request.Plan, harness)
	if err != nil {
		return Frozen{}, false, err
	}
	attachments := append([]Attachment{verbatim(manifestName, append(content, '\n'))}, plan...)
	frozen = Frozen{Phase: request.Phase, Files: len(harness.Files), Skipped: harness.skipped, Note: request.Note}
	err = l.Update(ctx, func(update *Update) error {
		phases, err := readPhases(ctx, update.Events)
		if err != nil {
			return err
		}
		if len(phases) > 0 {
			current := phases[len(phases)-1]
			isNew := func(one Attachment) bool { return !slices.Contains(current.event.Artifacts, one.Artifact) }
			if !slices.ContainsFunc(attachments, isNew) && (request.Phase == "" || request.Phase == current.Phase) {
				frozen = current.Frozen
				return l.store(attachments)
			}
			earlier, err := l.manifestOf(current)
			if err != nil {
				return err
			}
			frozen.Since, frozen.Changes = current.Phase, compare(earlier.Files, harness.Files)
		}
		if frozen.Phase, err = namePhase(request.Phase, phases); err != nil {
			return err
		}
		_, err = update.Append(frozen, attachments...)
		added = true
		return err
	})
	return frozen, added, err
}

func namePhase(wanted string, phases []phase) (string, error) {
	taken := func(name string) bool {
		return slices.ContainsFunc(phases, func(earlier phase) bool { return earlier.Phase == name })
	}
	odd := func(char rune) bool {
		return !unicode.IsLetter(char) && !unicode.IsDigit(char) && !strings.ContainsRune("._-", char)
	}
	switch {
	case taken(wanted):
		return "", fmt.Errorf("the phase %s is frozen already, and a change needs a new phase; choose another name", wanted)
	case len(wanted) > 64 || strings.ContainsFunc(wanted, odd) || redact.ForEnvironment().Text(wanted) != wanted:
		return "", errors.New("a phase's name is up to 64 letters, digits, dots, dashes and underscores, and is no secret")
	}
	for number := len(phases) + 1; wanted == "" || taken(wanted); number++ {
		wanted = fmt.Sprintf("phase-%d", number)
	}
	return wanted, nil
}

func (l *Ledger) newManifest(ctx context.Context, request Freeze) (*manifest, error) {
	harness := &manifest{Format: manifestFormat}
	for _, pattern := range request.Exclude {
		clean := path.Clean(filepath.ToSlash(pattern))
		if _, err := path.Match(clean, ""); err != nil {
			return nil, fmt.Errorf("--exclude %s: %w", pattern, err)
		}
		harness.Exclude = append(harness.Exclude, clean)
	}
	for _, name := range request.Paths {
		if _, err := os.Stat(name); err != nil {
			return nil, fmt.Errorf("%s cannot be frozen: %w", name, errors.Unwrap(err))
		}
		root, err := l.fromLedger(name)
		if err != nil {
			return nil, err
		}
		if filepath.IsLocal(root) {
			return nil, fmt.Errorf("%s is in the ledger; keep the harness outside it", name)
		}
		harness.Roots = append(harness.Roots, root)
	}
	slices.Sort(harness.Roots)
	harness.Roots = slices.Compact(harness.Roots)
	var err error
	if harness.Files, harness.skipped, err = l.hashHarness(ctx, harness); err == nil && len(harness.Files) == 0 {
		err = errors.New("there is no file to freeze in " + strings.Join(request.Paths, ", "))
	}
	return harness, err
}
