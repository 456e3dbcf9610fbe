package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/document"
	"github.com/mcpwitness/mcpwitness/record"
)

// readRegistry reads a server.json, or a registry's list of them, and reports
// whether the file is one.
func (r *reader) readRegistry(from source, root *document.Node) bool {
	items := cmp.Or(root.Get("servers"), root).Items()
	if items == nil && !root.Get("servers").Is(document.List) {
		items = []*document.Node{root}
	}
	unwrap := func(item *document.Node) *document.Node { return cmp.Or(item.Get("server"), item) }
	page := root.Get("metadata")
	isEmptyPage := len(items) == 0 && page.Get("count", "nextCursor", "next_cursor") != nil
	if !isEmptyPage && !slices.ContainsFunc(items, func(item *document.Node) bool { return isPublished(unwrap(item)) }) {
		return false
	}
	if page.Get("nextCursor", "next_cursor").Scalar() != "" {
		r.Unfinished = from.file
	} else if page != nil {
		r.sawLastPage = true
	}
	for _, item := range items {
		first := len(r.Servers)
		r.readPublished(from, unwrap(item))
		if cmp.Or(item.Get("_meta").Get("io.modelcontextprotocol.registry/official").Get("status"), unwrap(item).Get("status")).Says("deleted") {
			for _, server := range r.Servers[first:] {
				server.Disabled, server.Note = true, "the registry has deleted it, so it was not started"
			}
		}
	}
	return true
}

func isPublished(node *document.Node) bool {
	return strings.Contains(node.Get("$schema").Scalar(), "modelcontextprotocol.io/schemas") ||
		slices.ContainsFunc(slices.Concat(node.Get("packages").Items(), node.Get("remotes").Items()), func(way *document.Node) bool {
			_, remote := transportOf(way.Get("type", "transport_type").Scalar())
			return remote || way.Get("registryType", "registry_type", "registry_name") != nil
		})
}

// readPublished makes an entry of each way to run one published server.
func (r *reader) readPublished(from source, node *document.Node) {
	name := node.Get("name").Scalar()
	ways := slices.Concat(node.Get("packages").Items(), node.Get("remotes").Items())
	switch {
	case name == "":
		r.fail(from.file, node.Line, "", "a published server has no name")
		return
	case len(ways) == 0:
		server := from.server(name, node.Line)
		server.Client, server.Note = Registry, "it lists no package and no remote"
		r.Servers = append(r.Servers, server)
	}
	for index, way := range ways {
		server := from.server(name, way.Line)
		server.Client, server.forms, server.inputs = Registry, []string{"{V}"}, map[string]input{}
		if index > 0 {
			server.Name = fmt.Sprintf("%s#%d", name, index+1)
		}
		maps.Copy(server.inputs, readInputs(way.Get("variables")))
		switch address := way.Get("url"); {
		case address.Is(document.String):
			declared, _ := transportOf(way.Get("type", "transport_type").Scalar())
			server.Transport, server.URL = cmp.Or(declared, record.StreamableHTTP), Value{Text: address.Text, Line: address.Line}
			server.Headers = server.readNamed(way.Get("headers"))
		case way.Get("identifier", "name").Is(document.String):
			server.readPackage(way)
		default:
			r.fail(from.file, way.Line, server.Name, "it has neither a package's identifier nor a url")
			continue
		}
		r.Servers = append(r.Servers, server)
	}
}

// fetcher is how a client starts the packages of one type of registry.
type fetcher struct {
	launcher, separator string
	// source is the flag that names a registry. An image has its registry in its name.
	source string
}

var fetchers = map[string]fetcher{
	"npm":    {"npx -y", "@", "--registry"},
	"pypi":   {"uvx", "==", "--default-index"},
	"nuget":  {"dnx --yes", "@", "--source"},
	"oci":    {"docker run -i --rm", ":", ""},
	"docker": {"docker run -i --rm", ":", ""},
}

// publicRegistry matches each type's default, which is left to the user's own settings to reach.
var publicRegistry = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:https://)?(?:(?:(?:registry|www)\.npmjs|pypi|(?:api|www)\.nuget)\.org|(?:(?:index|registry-1)\.)?docker\.io|(?:www\.npmjs|hub\.docker)\.com)(?:/|$)`)
})

// readPackage writes the command that a client would make of a package.
func (s *Server) readPackage(way *document.Node) {
	identifier, version := way.Get("identifier", "name"), way.Get("version").Scalar()
	s.Env = s.readNamed(way.Get("environmentVariables", "environment_variables"))
	kind := way.Get("registryType", "registry_type", "registry_name").Scalar()
	how, known := fetchers[strings.ToLower(strings.TrimSpace(kind))]
	if !known {
		s.Note = fmt.Sprintf("a package of type %.20q has no command that fetches and starts it", kind)
		return
	}
	name, words := identifier.Text, strings.Fields(how.launcher)
	base := strings.TrimSpace(way.Get("registryBaseUrl", "registry_base_url").Scalar())
	if publicRegistry().MatchString(base) {
		base = ""
	}
	if how.source == "" {
		name, version = imageOf(base, name, version)
		for _, variable := range s.Env {
			words = append(words, "-e", variable.Name)
		}
	} else if base != "" {
		if address, err := url.Parse(base); err == nil && words[0] == "uvx" && strings.Trim(address.Path, "/") == "" {
			base = address.JoinPath("simple").String()
		}
		words = append(words, how.source+"="+base)
	}
	for _, word := range words {
		s.Command = append(s.Command, Value{Text: word, Line: identifier.Line})
	}
	spec := Value{Text: strings.TrimSuffix(name+how.separator+version, how.separator), Line: identifier.Line}
	s.Command = append(s.Command, withPackage(s.readArguments(way.Get("runtimeArguments", "runtime_arguments"), true), identifier.Text, spec)...)
	served := s.readArguments(way.Get("packageArguments", "package_arguments"), false)
	if words[0] == "dnx" && len(served) > 0 && served[0].Text != "--" {
		s.Command = append(s.Command, Value{Text: "--", Line: identifier.Line})
	}
	s.Command, s.Transport = append(s.Command, served...), record.Stdio
	if declared, known := transportOf(way.Get("transport").Get("type").Scalar()); known && declared != record.Stdio {
		s.Note = "the package listens on a port; start it yourself and use audit --url"
	}
}

// imageOf puts an image in its registry, unless its name has one, and drops a version if it has a tag.
func imageOf(base, name, version string) (string, string) {
	if strings.ContainsAny(name[strings.LastIndex(name, "/")+1:], ":@") {
		version = ""
	}
	if first, _, isPath := strings.Cut(name, "/"); base != "" && (!isPath || !strings.ContainsAny(first, ".:") && first != "localhost") {
		name = strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(base, "https://"), "http://"), "/") + "/" + name
	}
	return name, version
}

// withPackage completes a launcher's arguments with the package. Publishers often repeat
// the launcher's own words there, or name the package and then one of its programs.
func withPackage(given []Value, identifier string, spec Value) (words []Value) {
	byFlag, hasProgram := false, false
	for at, word := range given {
		isPackage, isValue := word.Text == identifier || word.Text == spec.Text, at > 0 && word.Name != "" && word.Name == given[at-1].Text
		switch {
		case at > 0 && slices.Contains([]string{"--from", "--package"}, given[at-1].Text), at > 0 && given[at-1].Text == "-p" && isPackage:
			if byFlag = true; word.Text == identifier {
				word.Text = spec.Text
			} else if strings.HasPrefix(word.Text, identifier+"[") && strings.HasSuffix(word.Text, "]") {
				word.Text += strings.TrimPrefix(spec.Text, identifier)
			}
		case isValue || strings.HasPrefix(word.Text, "-"):
		case byFlag:
			hasProgram = true
		case isPackage, word.Text == "run":
			continue
		}
		words = append(words, word)
	}
	if hasProgram {
		return words
	} else if byFlag {
		spec.Text = path.Base(identifier)
	}
	return append(words, spec)
}

// readValue returns a value or, if a needed one is left to the user, a reference.
func (s *Server) readValue(node *document.Node) (Value, bool) {
	maps.Copy(s.inputs, readInputs(node.Get("variables")))
	value := Value{Name: node.Get("name").Scalar(), Line: node.Line, Secret: node.Get("isSecret", "is_secret").Says("true")}
	if written := node.Get("value", "default"); written != nil {
		value.Text, value.Line = written.Text, written.Line
		return value, true
	}
	name := strings.TrimLeft(cmp.Or(node.Get("valueHint", "value_hint").Scalar(), value.Name, "value"), "-")
	value.Text, s.inputs[name] = "{"+name+"}", input{secret: value.Secret}
	return value, node.Get("isRequired", "is_required").Says("true")
}

func (s *Server) readNamed(list *document.Node) []Value {
	var values []Value
	for _, item := range list.Items() {
		if value, needed := s.readValue(item); needed && value.Name != "" {
			values = append(values, value)
		}
	}
	return values
}

func (s *Server) readArguments(list *document.Node, forLauncher bool) []Value {
	var words []Value
	for _, item := range list.Items() {
		value, needed := s.readValue(item)
		isNamed := item.Get("type").Says("named")
		switch {
		// A flag that asks for no value is a switch. One of the server's that is
		// described and not required is the user's to choose.
		case isNamed && isSwitch(item):
			if needed || forLauncher || item.Get("description") == nil {
				words = append(words, Value{Text: value.Name, Line: item.Line})
			}
		case !needed:
		case isNamed:
			words = append(words, Value{Text: value.Name, Line: item.Line}, value)
		default:
			words = append(words, value)
		}
	}
	return words
}

func isSwitch(item *document.Node) bool {
	format := item.Get("format")
	return item.Get("value", "default").Scalar() == "" && (format == nil || format.Says("boolean")) && !item.Get("isSecret", "is_secret").Says("true") &&
		item.Get("valueHint", "value_hint", "choices", "placeholder", "variables") == nil
}
