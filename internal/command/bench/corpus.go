// Package bench scores detectors on labelled cases.
//
// A harness that is wrong looks just like a detector that is bad, so the parts
// are kept apart. A [Detector] is handed a [Fixture] and nothing else; its
// failures are errors and never misses; and every score names its unit.
package bench

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/base/yamlfile"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

// Corpus is a set of cases with distinct ids.
type Corpus struct {
	Cases []Case
	// Skipped lists the data files in its folders that are neither a case nor a fixture.
	Skipped []string
}

// Find returns the case with an id.
func (c *Corpus) Find(id string) (*Case, error) {
	index := slices.IndexFunc(c.Cases, func(candidate Case) bool { return candidate.ID == id })
	if index < 0 {
		return nil, fmt.Errorf("no case has the id %q; the first one is %q", id, c.Cases[0].ID)
	}
	return &c.Cases[index], nil
}

// Claim takes files that have another use, such as a rule map, off the list of those skipped.
func (c *Corpus) Claim(paths ...string) {
	for _, path := range paths {
		if claimed, err := os.Stat(path); err == nil {
			c.Skipped = slices.DeleteFunc(c.Skipped, func(skipped string) bool {
				info, err := os.Stat(skipped)
				return err == nil && os.SameFile(claimed, info)
			})
		}
	}
}

// Load reads JSON Lines files, case files and folders of either. It refuses a
// malformed case with its file and line, and a corpus with no case at all.
func Load(paths []string, limits limit.Limits) (*Corpus, error) {
	l := loader{limits: limits.OrDefault(), fixtures: map[string]bool{}, origins: map[string]string{}}
	for _, path := range paths {
		if err := l.path(path); err != nil {
			return nil, err
		}
	}
	// Which files are fixtures is known only now.
	for _, other := range l.others {
		switch {
		case l.fixtures[filepath.Clean(other.path)]:
		case other.err != nil:
			return nil, other.err
		default:
			l.corpus.Skipped = append(l.corpus.Skipped, other.path)
		}
	}
	if len(l.corpus.Cases) == 0 {
		return nil, fmt.Errorf(`no cases in %s; a case is an object with "id", "label" and "catalog" or "fixture"`, strings.Join(paths, ", "))
	}
	return &l.corpus, nil
}

type loader struct {
	limits   limit.Limits
	corpus   Corpus
	fixtures map[string]bool
	origins  map[string]string // by id
	others   []otherFile
}

// otherFile is a data file in a folder that gave no cases, and why if it should have.
type otherFile struct {
	path string
	err  error
}

var errNotCase = errors.New(`it is not a case: it has no "label", "catalog" or "fixture"`)

func (l *loader) path(root string) error {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return l.file(root)
	}
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(root, name)
		switch hidden := name != "." && (strings.HasPrefix(filepath.Base(name), ".") || filepath.Base(name) == "node_modules"); {
		case err != nil:
			return fmt.Errorf("%s: %w", root, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden, entry.IsDir(), !slices.Contains([]string{".jsonl", ".ndjson", ".json", ".yaml", ".yml"}, extension(path)):
			return nil
		}
		if err = l.file(path); errors.Is(err, errNotCase) {
			l.others = append(l.others, otherFile{path, nil})
		} else if err != nil {
			l.others = append(l.others, otherFile{path, err})
		}
		return nil
	})
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

func (l *loader) file(path string) error {
	text, err := files.Read(path, l.limits.FileBytes)
	if err != nil {
		return err
	}
	switch extension(path) {
	case ".yaml", ".yml":
		converted, err := yamlfile.ToJSON(text)
		if err != nil {
			return fmt.Errorf("%s:%w", path, err)
		}
		return l.document(path, text, converted)
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	// Either form of JSON is often saved under the other's extension.
	value, isLines := record.JSON(text), extension(path) != ".json"
	firstLine, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	switch {
	case isLines && value.Kind() == record.Object && rest == "":
	case wire.IsJSON(text):
		return l.document(path, text, value)
	case !wire.IsJSON(firstLine) && (!isLines || value.Kind() == record.Array):
		return syntaxError(path, 0, text)
	}
	return l.lines(path, text)
}

func (l *loader) lines(path, text string) error {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		if !wire.IsJSON(line) {
			return syntaxError(path, number-1, line)
		}
		if err := l.add(path, record.JSON(line), func(string) int { return number }); err != nil {
			return err
		}
	}
	return nil
}

// document reads a file that holds one case, or a list of them.
func (l *loader) document(path, text string, value record.JSON) error {
	isCase := func(value record.JSON) bool {
		return cmp.Or(value.Get("label"), value.Get("fixture"), value.Get("catalog")).Exists()
	}
	if isCase(value) {
		return l.add(path, value, func(field string) int { return lineOf(text, value, "$", field) })
	}
	if value.Kind() != record.Array || !isCase(value.At("/0")) {
		return fmt.Errorf("%s:1: %w", path, errNotCase)
	}
	for index, element := range value.Elements() {
		if err := l.add(path, element, func(field string) int { return lineOf(text, element, fmt.Sprintf("$[%d]", index), field) }); err != nil {
			return err
		}
	}
	return nil
}

// add reads one case. line gives the line of one of its members, for an error.
func (l *loader) add(path string, object record.JSON, line func(field string) int) error {
	parsed, err := parseCase(object, func(name string) (Fixture, error) {
		if !filepath.IsAbs(name) {
			name = filepath.Join(filepath.Dir(path), filepath.FromSlash(name))
		}
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			return l.folder(name)
		}
		l.fixtures[name] = true
		content, err := files.Read(name, l.limits.FileBytes)
		return Fixture{Content: content, Extension: stagedExtension(name)}, err
	})
	if earlier, repeated := l.origins[parsed.ID]; err == nil && repeated {
		err = &fieldError{"id", fmt.Sprintf("is %q, which a case in %s already has", parsed.ID, earlier)}
	}
	if err != nil {
		field := ""
		if fault, ok := errors.AsType[*fieldError](err); ok {
			field = fault.field
		}
		return fmt.Errorf("%s:%d: %w", path, line(field), err)
	}
	parsed.Source = cmp.Or(parsed.Source, "(none)")
	l.origins[parsed.ID] = path
	l.corpus.Cases = append(l.corpus.Cases, parsed)
	return nil
}

// folder reads a fixture of many files, which together may be as large as one.
func (l *loader) folder(root string) (Fixture, error) {
	fixture, room, tree := Fixture{Folder: map[string]string{}}, l.limits.FileBytes, os.DirFS(root)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			if err == nil && entry.Name() == ".git" {
				return fs.SkipDir
			}
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		} else if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is a link or a special file", name)
		} else if room -= info.Size(); room < 0 {
			return limit.FileTooLarge(l.limits.FileBytes)
		}
		content, err := fs.ReadFile(tree, name)
		fixture.Folder[name], l.fixtures[filepath.Join(root, name)] = string(content), true
		return err
	})
	if err == nil && len(fixture.Folder) == 0 {
		err = errors.New("the folder is empty")
	}
	return fixture, err
}

// stagedExtension keeps ".py", which a detector may need, and drops ".poisoned".
func stagedExtension(path string) string {
	known := strings.Fields(".json .jsonc .jsonl .yaml .yml .toml .xml .md .html .js .mjs .cjs .ts .py .go .rs .rb .java .cs .php .sh .ps1")
	if slices.Contains(known, extension(path)) {
		return extension(path)
	}
	return ".txt"
}

func syntaxError(path string, linesBefore int, text string) error {
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	offset := 0
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = max(0, int(syntax.Offset)-1)
	}
	line, column := files.Position(text, offset)
	return fmt.Errorf("%s:%d: not valid JSON at column %d: %w%s", path, linesBefore+line, column, err, files.FenceHint(text))
}
