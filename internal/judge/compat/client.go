package compat

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Client is an MCP client, or a model API that clients pass tools to.
type Client struct {
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	Aliases []string `json:"aliases"`
	// Limits holds only what is confirmed. A client may have others.
	Limits []Limit `json:"limits"`
}

// Kind is what a limit restricts. It is also the name of the rule that applies it.
type Kind string

// The kinds of limit.
const (
	NameCharacters     Kind = "name-characters"
	NameLength         Kind = "name-length"
	ToolCount          Kind = "tool-count"
	DescriptionLength  Kind = "description-length"
	InstructionsLength Kind = "instructions-length"
	PropertyName       Kind = "property-name"
	RootUnion          Kind = "root-union"
	ArrayItems         Kind = "array-items"
	BooleanSchema      Kind = "boolean-schema"
	EnumType           Kind = "enum-type"
	SchemaSize         Kind = "schema-size"
	SchemaKeywords     Kind = "schema-keywords"
	ResultSize         Kind = "result-size"
)

// Effect is what a client does with something past its limit.
type Effect string

// The effects.
const (
	Refuses  Effect = "refuses"
	Renames  Effect = "renames"
	Rewrites Effect = "rewrites"
	Cuts     Effect = "cuts"
)

// Limit is one restriction of one client.
type Limit struct {
	Kind   Kind   `json:"kind"`
	Effect Effect `json:"effect"`
	// Max is the most that is not known to have the effect. A length is in
	// characters unless InBytes is set.
	Max     int  `json:"max"`
	InBytes bool `json:"inBytes"`
	// Allowed is what a name may have besides ASCII letters and digits.
	Allowed string `json:"allowed"`
	// Prefix counts towards a name's length. SERVER in it stands for the name
	// that the user has given the server.
	Prefix string `json:"prefix"`
	// Keywords are left out of what the model sees of a schema.
	Keywords []string `json:"keywords"`
	// Structured is set if structuredContent is shown in place of a result's text.
	Structured bool `json:"structured"`
	// RaisedBy is the member of a tool's _meta that sets a limit of its own.
	RaisedBy string `json:"raisedBy"`
	// Note adds to the effect, in lower case with no full stop.
	Note string `json:"note"`
	// Source is the evidence, and Date its year and month.
	Source string `json:"source"`
	Date   string `json:"date"`
}

//go:embed clients.json
var table []byte

var clients = sync.OnceValue(func() []Client {
	var all []Client
	if err := json.Unmarshal(table, &all); err != nil {
		panic("compat: the built-in table is damaged: " + err.Error())
	}
	return all
})

// Clients returns the table, in order of id. Callers must not change it.
func Clients() []Client { return clients() }

// Lookup finds a client by its id, its name or an alias, in any case.
func Lookup(name string) (Client, error) {
	var ids []string
	for _, client := range clients() {
		if slices.ContainsFunc(slices.Concat([]string{client.ID, client.Name}, client.Aliases), func(known string) bool { return strings.EqualFold(known, name) }) {
			return client, nil
		}
		ids = append(ids, client.ID)
	}
	return Client{}, fmt.Errorf("no limits are known for the client %q; choose from %s", name, strings.Join(ids, ", "))
}

// LookupAll looks up each of the names.
func LookupAll(names []string) ([]Client, error) {
	var found []Client
	for _, name := range names {
		client, err := Lookup(name)
		if err != nil {
			return nil, err
		}
		found = append(found, client)
	}
	return found, nil
}

// Limit returns the client's limit of one kind, if it has one.
func (c Client) Limit(kind Kind) (Limit, bool) {
	for _, limit := range c.Limits {
		if limit.Kind == kind {
			return limit, true
		}
	}
	return Limit{}, false
}

// String says what the limit affects, to follow its effect: "over 128 tools".
func (l Limit) String() string {
	unit := "characters"
	if l.InBytes {
		unit = "bytes"
	}
	others := "characters other than letters, digits and " + l.Allowed
	switch l.Kind {
	case NameCharacters:
		return "names with " + others
	case NameLength:
		if l.Prefix != "" {
			return fmt.Sprintf("names over %d characters, counting %s before them", l.Max, l.Prefix)
		}
		return fmt.Sprintf("names over %d characters", l.Max)
	case ToolCount:
		return fmt.Sprintf("over %d tools", l.Max)
	case DescriptionLength:
		return fmt.Sprintf("descriptions over %d %s", l.Max, unit)
	case InstructionsLength:
		return fmt.Sprintf("instructions over %d %s", l.Max, unit)
	case PropertyName:
		return fmt.Sprintf("parameter names that are over %d characters or have %s", l.Max, others)
	case RootUnion:
		return "anyOf, oneOf or allOf at the root of an input schema"
	case ArrayItems:
		return "arrays without one schema for their items"
	case BooleanSchema:
		return "true or false as a property's schema"
	case EnumType:
		return "enums of anything but strings"
	case SchemaSize:
		return fmt.Sprintf("input schemas over %d %s", l.Max, unit)
	case SchemaKeywords:
		return "the keywords " + strings.Join(l.Keywords, ", ")
	default:
		return fmt.Sprintf("results over %d %s", l.Max, unit)
	}
}
