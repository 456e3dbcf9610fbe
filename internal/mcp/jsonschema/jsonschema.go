// Package jsonschema checks, applies, walks and compares the schemas that servers send.
//
// A server may be hostile, so no file or address that a schema names is ever
// loaded, and the cost of every step is bounded. Results keep two things apart:
// a [Problem] is certainly the sender's fault, while an error means that the
// check could not be made.
package jsonschema

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	library "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcpwitness/mcpwitness/record"
)

// ErrExternal means that a schema depends on another document.
var ErrExternal = errors.New("refers to a document outside itself, which is never loaded")

// base is the address that a schema has while it is compiled.
const base = "https://schema.invalid/schema.json"

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct {
	mutex    sync.Mutex
	compiler *library.Compiler
	metered  map[*library.Schema]bool
	run      run
	spent    int
}

// InvalidError is the error of compiling a schema that breaks its dialect.
type InvalidError struct{ Problems []Problem }

func (e *InvalidError) Error() string { return "not a valid schema: " + e.Problems[0].String() }

// small is the size under which a schema cannot be costly.
const small = 4 << 10

// Check returns the faults of a schema. One with no $schema is valid if any
// dialect accepts it, since older revisions of MCP named none.
func Check(schema record.JSON) ([]Problem, error) {
	if len(schema) < small && isPlain(schema) {
		return nil, nil
	}
	_, err := Compile(schema)
	if invalid, ok := errors.AsType[*InvalidError](err); ok {
		return invalid.Problems, nil
	}
	return nil, err
}

// Uncheckable says why [Check] cannot check a schema, if it is large or may name
// another document. It spares the usual schema the cost of compiling.
func Uncheckable(schema record.JSON) error {
	if !schema.Exists() || len(schema) < small && !slices.ContainsFunc(Parse(schema).Subschemas(), mayBeExternal) {
		return nil
	}
	_, err := Check(schema)
	return err
}

func mayBeExternal(node *Node) bool {
	dialect := node.Get("$schema").Text()
	return node.Get("$ref").Exists() && node.Target() == nil ||
		dialect != "" && !isUsualDialect(dialect)
}

// Compile prepares a schema for use. It fails with an [*InvalidError] where
// [Check] finds problems.
func Compile(schema record.JSON) (*Schema, error) {
	document, err := decode(schema)
	if err != nil {
		return nil, err
	}
	root := Parse(schema)
	compiled, err := compile(document, root, library.Draft2020)
	if _, invalid := errors.AsType[*InvalidError](err); !invalid || root.Get("$schema").Exists() {
		return compiled, err
	}
	// Draft 4 ignores most of the later keywords, so it may excuse only its own.
	drafts := []*library.Draft{library.Draft2019}
	if slices.ContainsFunc(root.Subschemas(), func(node *Node) bool {
		return node.Get("exclusiveMinimum").Kind() == record.Boolean || node.Get("exclusiveMaximum").Kind() == record.Boolean
	}) {
		drafts = append(drafts, library.Draft4)
	}
	for _, draft := range drafts {
		if older, err := compile(document, root, draft); err == nil {
			return older, nil
		}
	}
	return nil, err
}

func compile(document any, root *Node, draft *library.Draft) (_ *Schema, err error) {
	defer guard(&err)
	if countSchemas(document) > maxSubschemas {
		return nil, fmt.Errorf("%w: over %d subschemas", ErrTooCostly, maxSubschemas)
	}
	s := &Schema{compiler: library.NewCompiler(), metered: map[*library.Schema]bool{}}
	s.compiler.DefaultDraft(draft)
	s.compiler.UseLoader(library.SchemeURLLoader{})
	s.compiler.AssertFormat()
	s.compiler.UseRegexpEngine(s.patternEngine())
	if err := s.compiler.AddResource(base, document); err != nil {
		return nil, err
	}
	if _, err := s.at(""); err != nil {
		return nil, explain(err, root)
	}
	for _, node := range root.Subschemas() {
		// A dynamic reference can reach these by a way that meter cannot see.
		if node.Get("$dynamicAnchor").Exists() {
			if _, err := s.at(node.Pointer()); err != nil {
				return nil, explain(err, root)
			}
		}
	}
	return s, nil
}

// countSchemas counts whatever a reference could make the library compile.
func countSchemas(value any) int {
	count := 0
	switch value := value.(type) {
	case bool:
		count++
	case map[string]any:
		count++
		for _, member := range value {
			count += countSchemas(member)
		}
	case []any:
		for _, element := range value {
			count += countSchemas(element)
		}
	}
	return count
}

func (s *Schema) patternEngine() library.RegexpEngine {
	known, total := map[string]*matcher{}, 0
	return func(written string) (library.Regexp, error) {
		if known[written] == nil {
			pattern, err := ParsePattern(written)
			if err != nil {
				return nil, err
			}
			if total += pattern.size; total > maxPatternTotal {
				panic(ErrTooCostly)
			}
			known[written] = &matcher{Pattern: pattern, written: written, run: &s.run}
		}
		return known[written], nil
	}
}

// explain sorts a compiler's error into the schema's fault and our own limits.
// The library names whichever broken reference it meets first, so those are
// looked for again in document order.
func explain(err error, root *Node) error {
	if invalid, ok := errors.AsType[*library.SchemaValidationError](err); ok {
		if fault, ok := errors.AsType[*library.ValidationError](invalid.Err); ok {
			problems := problemsOf(fault)
			_, fragment, _ := strings.Cut(invalid.URL, "#")
			within, _ := url.PathUnescape(fragment)
			for i := range problems {
				problems[i].Pointer = record.Pointer(within) + problems[i].Pointer
			}
			return &InvalidError{problems}
		}
	}
	var dangling []Problem
	for _, node := range root.Subschemas() {
		if reference := node.Get("$ref").Text(); strings.HasPrefix(reference, "#") && node.Target() == nil {
			dangling = append(dangling, Problem{node.Pointer().Key("$ref"), fmt.Sprintf("'%s' names nothing in the schema", reference)})
		}
	}
	if len(dangling) > 0 {
		return &InvalidError{dangling}
	}
	if _, ok := errors.AsType[*library.LoadURLError](err); ok {
		return ErrExternal
	}
	return errors.New("its identifiers or references cannot be resolved")
}

func (s *Schema) at(pointer record.Pointer) (*library.Schema, error) {
	compiled, err := s.compiler.Compile(base + "#" + (&url.URL{Fragment: string(pointer)}).EscapedFragment())
	s.meter(compiled)
	return compiled, err
}

// Validate returns the ways in which a value certainly breaks the schema,
// sorted by place. Formats are annotations, as JSON Schema has them by default.
func (s *Schema) Validate(value record.JSON) ([]Problem, error) { return s.validate("", value, false) }

// ValidateStrictly checks a value against the subschema at pointer, formats
// included, as the most demanding reader would.
func (s *Schema) ValidateStrictly(pointer record.Pointer, value record.JSON) ([]Problem, error) {
	return s.validate(pointer, value, true)
}

// Spent returns the steps that validations have taken so far, for callers that
// bound a search of their own. A step is about one subschema applied once.
func (s *Schema) Spent() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.spent
}

func (s *Schema) validate(pointer record.Pointer, text record.JSON, formats bool) (_ []Problem, err error) {
	value, err := decode(text)
	if err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	defer guard(&err)
	compiled, err := s.at(pointer)
	if err != nil {
		return nil, errors.New("no usable schema at " + string(pointer))
	}
	attempt := func(guess bool) []Problem {
		s.run = run{steps: maxSteps, formats: formats, guess: guess}
		defer func() { s.spent += maxSteps - s.run.steps }()
		if fault, ok := errors.AsType[*library.ValidationError](compiled.Validate(value)); ok {
			return problemsOf(fault)
		}
		return nil
	}
	problems := attempt(true)
	if len(problems) > 0 && s.run.guessed {
		// A problem is certain only if it stands whichever way the guess goes.
		standing := map[record.Pointer]bool{}
		for _, problem := range attempt(false) {
			standing[problem.Pointer] = true
		}
		problems = slices.DeleteFunc(problems, func(problem Problem) bool { return !standing[problem.Pointer] })
	}
	return problems, nil
}
