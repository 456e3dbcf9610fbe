package observe

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/source"
	"github.com/mcpwitness/mcpwitness/internal/observe/variables"
	"github.com/mcpwitness/mcpwitness/record"
)

// mostSupplied bounds the variables that one server is given.
const mostSupplied = 40

// supplied is a variable that was made up for the server.
type supplied struct {
	record.SuppliedVariable
	// value has the canary that the record leaves out.
	value    string
	isCanary bool
	// optional is set if the server started without it.
	optional bool
	// needed is set if a document requires it, or an error asked for it.
	needed bool
	// reshaped is set once it has been given a second value.
	reshaped bool
}

// supplier gives a sandboxed server made-up variables, which its later processes get.
type supplier struct{ *Session }

// documents returns the server's README and manifests.
func (s supplier) documents() []source.Document {
	if folder, found := source.Described(s.options.Source, s.target.Command, s.target.Dir); found {
		return source.Documents(folder)
	}
	return s.Sandbox.Documents()
}

// documented returns the variables that those name.
func (s supplier) documented() []variables.Variable {
	if s.documentedVariables == nil {
		s.documentedVariables = variables.Documented(s.documents())
	}
	return s.documentedVariables
}

func (s supplier) find(name string) *supplied {
	if index := slices.IndexFunc(s.supplied, func(v *supplied) bool { return v.Name == name }); index >= 0 {
		return s.supplied[index]
	}
	return nil
}

// has reports whether the server has a variable, or has had it.
func (s supplier) has(name string) bool {
	_, set := s.Sandbox.Variable(name)
	return set || s.find(name) != nil
}

// settled is has, but for a variable that was withdrawn before it was known to be needed.
func (s supplier) settled(name string) bool {
	had := s.find(name)
	return s.has(name) && (had == nil || had.needed || had.Withdrawn != otherTools)
}

// lacking returns the documented variables that pass a test, and that the server has not had.
func (s supplier) lacking(wanted func(variables.Variable) bool) []variables.Variable {
	return slices.DeleteFunc(slices.Clone(s.documented()), func(v variables.Variable) bool { return !wanted(v) || s.has(v.Name) })
}

// supply returns the variables for which a value could be made. The source, if it is
// given, replaces the document that names each.
func (s supplier) supply(wanted []variables.Variable, source string) (added []*supplied) {
	for _, v := range wanted[:min(len(wanted), max(0, mostSupplied-len(s.supplied)))] {
		next := &supplied{SuppliedVariable: record.SuppliedVariable{Name: v.Name, Kind: v.Kind(), Source: cmp.Or(source, v.Source)}}
		if next.needed = v.Required || source != ""; s.makeUp(next, v) == nil {
			s.supplied = slices.DeleteFunc(s.supplied, func(had *supplied) bool { return had.Name == v.Name })
			added = append(added, next)
		}
	}
	s.supplied = append(s.supplied, added...)
	s.apply()
	return added
}

func (s supplier) makeUp(into *supplied, v variables.Variable) error {
	value, isCanary, err := v.Value(s.options.Random, s.Sandbox.Workplace())
	if err != nil {
		return err
	}
	if into.value, into.isCanary = value, isCanary; !isCanary {
		into.Value = value
	}
	return s.prepare(into)
}

// prepare makes a value known to the redactor, or makes the file that it names.
func (s supplier) prepare(v *supplied) error {
	value := v.value
	if v.isCanary {
		s.Redactor.Add(record.Secret{Kind: record.Canary, Name: v.Name}, value)
	}
	if v.Kind != record.FileVariable {
		return nil
	}
	if names, _ := s.Sandbox.List(path.Dir(value)); slices.Contains(names, path.Base(value)) {
		return nil
	}
	return s.Sandbox.Write(value, map[string]string{".json": "{}\n"}[path.Ext(value)])
}

// snapshot returns a copy of the variables, for [supplier.inherit].
func (s supplier) snapshot() (copies []*supplied) {
	for _, v := range s.supplied {
		copies = append(copies, new(*v))
	}
	return copies
}

// inherit supplies the variables that were found for the same server in another sandbox.
func (s supplier) inherit(found []*supplied) error {
	for _, v := range found {
		if err := s.prepare(v); err != nil {
			return err
		}
	}
	s.supplied = found
	s.apply()
	return nil
}

// reshape gives another value, once, to each variable that a message finds fault with.
func (s supplier) reshape(message string) (changed bool) {
	for _, had := range s.supplied {
		complaint := variables.Refusal(message, had.Name)
		if complaint == "" || had.reshaped || had.Withdrawn != "" {
			continue
		}
		had.reshaped = true
		changed = s.makeUp(had, variables.Describe(had.Name, complaint, s.documented())) == nil || changed
	}
	s.apply()
	return changed
}

// retract is reshape for a server that works. An optional variable whose second value
// is refused too is withdrawn.
func (s supplier) retract(message string) (changed bool) {
	refused := slices.DeleteFunc(slices.Clone(s.supplied), func(v *supplied) bool {
		return !v.optional || !v.reshaped || v.Withdrawn != "" || variables.Refusal(message, v.Name) == ""
	})
	s.withdraw(refused, "a tool refused its value")
	return s.reshape(message) || len(refused) > 0
}

func (s supplier) withdraw(withdrawn []*supplied, why string) {
	for _, v := range withdrawn {
		v.Withdrawn = why
	}
	s.apply()
}

// apply tells the sandbox and the record of the variables as they now are.
func (s supplier) apply() {
	var env []string
	s.Record.Target.Supplied = nil
	for _, v := range s.supplied {
		s.Record.Target.Supplied = append(s.Record.Target.Supplied, v.SuppliedVariable)
		if v.Withdrawn == "" {
			env = append(env, v.Name+"="+v.value)
		}
	}
	s.Sandbox.SetVariables(env)
}

// names lists the variables that the server now has.
func (s supplier) names() string {
	var names []string
	for _, v := range s.supplied {
		if v.Withdrawn == "" {
			names = append(names, v.Name)
		}
	}
	return strings.Join(names, ", ")
}

// onHost returns the target with the supplied variables that mean the same outside the sandbox.
func (s supplier) onHost() Target {
	target := s.target
	target.Env = map[string]string{}
	maps.Copy(target.Env, s.target.Env)
	for _, v := range s.supplied {
		if v.Withdrawn == "" && v.Kind != record.FolderVariable && v.Kind != record.FileVariable {
			target.Env[v.Name] = v.value
		}
	}
	return target
}
