package document

import (
	"errors"
	"fmt"
	"slices"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/base/yamlfile"
)

// parseYAML joins the members of a file's documents, so that none is missed.
func parseYAML(text string, maxDepth int) (*Node, error) {
	if err := yamlfile.CheckSize(text); err != nil {
		return nil, &Error{Line: 1, Cause: err.Error()}
	}
	tokens, shallow := yamlfile.Tokenize(text, maxDepth)
	if !shallow {
		return nil, limit.Exceeded(limit.DepthFlag, "it is nested more than the limit of %d levels deep", maxDepth)
	}
	if line := yamlfile.TooCostly(tokens, len(text)); line > 0 {
		return nil, &Error{Line: line, Cause: "its YAML keys are too long, or too many in one map"}
	}
	if line := yamlfile.MisplacedSpace(tokens); line > 0 {
		return nil, &Error{Line: line, Cause: yamlfile.OddSpace}
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if fault, ok := errors.AsType[yaml.Error](err); ok && fault.GetToken() != nil {
		return nil, syntaxError("YAML", fault.GetToken().Position.Line, fault.GetMessage())
	}
	if err != nil {
		return nil, syntaxError("YAML", 1, "it cannot be parsed")
	}
	tree := yamlTree{anchors: map[string]anchor{}}
	root := &Node{Kind: Null, Line: 1}
	for _, doc := range file.Docs {
		switch node := tree.convert(doc.Body); {
		case root.Is(Null):
			root = node
		case root.Kind == node.Kind:
			root.Children = append(root.Children, node.Children...)
		case !node.Is(Null):
			return nil, &Error{Line: node.Line, Cause: fmt.Sprintf("this YAML document is %s and an earlier one is %s; give each a file of its own", node.Kind, root.Kind)}
		}
	}
	if tree.dangling > 0 {
		return nil, syntaxError("YAML", tree.dangling, "an alias names no anchor; quote a value that starts with *")
	}
	if tree.unmerged || tree.size > 1<<16+4*len(text) {
		return nil, &Error{Line: 1, Cause: "its YAML aliases expand too far"}
	}
	return root, nil
}

type anchor struct {
	node *Node
	size int
}

type yamlTree struct {
	anchors map[string]anchor
	// size counts the nodes as if each alias were written out.
	size int
	// dangling is the line of an alias that has no anchor.
	dangling int
	// unmerged is set if a merge was left undone, as the tree had grown too large.
	unmerged bool
}

func (t *yamlTree) convert(source ast.Node) *Node {
	const sizeCap = 1 << 29
	if source == nil || source.GetToken() == nil || t.size >= sizeCap {
		return &Node{Kind: Null, Line: 1}
	}
	t.size++
	node := &Node{Kind: Null, Line: source.GetToken().Position.Line}
	switch source := source.(type) {
	case *ast.MappingNode:
		t.fillMap(node, source.Values...)
	case *ast.MappingValueNode:
		t.fillMap(node, source)
	case *ast.SequenceNode:
		node.Kind = List
		for _, item := range source.Values {
			node.Children = append(node.Children, t.convert(item))
		}
	case *ast.AnchorNode:
		before := t.size
		node = t.convert(source.Value)
		t.anchors[t.convert(source.Name).Text] = anchor{node, t.size - before}
	case *ast.AliasNode:
		if known, ok := t.anchors[t.convert(source.Value).Text]; ok {
			*node, t.size = *known.node, t.size+known.size
		} else {
			t.dangling = node.Line
		}
	case *ast.TagNode:
		return t.convert(source.Value)
	case *ast.LiteralNode:
		node.Kind, node.Text = String, source.Value.Value
	case *ast.StringNode:
		node.Kind, node.Text = String, source.Value
	case *ast.NullNode:
	case ast.ScalarNode:
		node.Kind, node.Text = Literal, source.GetToken().Value
	}
	return node
}

func (t *yamlTree) fillMap(node *Node, pairs ...*ast.MappingValueNode) {
	node.Kind = Map
	var own []*Node
	for _, pair := range pairs {
		key, value := t.convert(pair.Key), t.convert(pair.Value)
		if !pair.Key.IsMergeKey() {
			value.Key, value.Line = key.Text, key.Line
			own = append(own, value)
			continue
		}
		if t.size >= 1<<20 {
			t.unmerged = true
			continue
		}
		for _, merged := range slices.Backward(append([]*Node{value}, value.Items()...)) {
			node.Children = append(node.Children, merged.Members()...)
		}
	}
	// The last of two keys wins here. In YAML a map's own keys beat those merged into
	// it, and the first of several merged maps beats the rest.
	node.Children = append(node.Children, own...)
}
