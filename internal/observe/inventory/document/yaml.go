package document

import (
	"errors"
	"slices"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/mcpwitness/mcpwitness/internal/limit"
)

// parseYAML joins the members of a file's documents, so that none is missed.
func parseYAML(text string, maxDepth int) (*Node, error) {
	tokens := lexer.Tokenize(text)
	if nesting(tokens) > maxDepth {
		return nil, limit.Exceeded(limit.DepthFlag, "it is nested more than the limit of %d levels deep", maxDepth)
	}
	if line := tooCostly(tokens, 1<<26+64*len(text)); line > 0 {
		return nil, &Error{Line: line, Cause: "its YAML keys are too long, or too many in one map"}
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
		}
	}
	if tree.size > 1<<16+4*len(text) {
		return nil, &Error{Line: 1, Cause: "its YAML aliases expand too far"}
	}
	return root, nil
}

// nesting counts the levels that cost a file only a byte or two each.
func nesting(tokens token.Tokens) (deepest int) {
	brackets, dashes := 0, 0
	for _, next := range tokens {
		switch next.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
		default:
			dashes = 0
		}
		deepest = max(deepest, brackets+dashes)
	}
	return deepest
}

// tooCostly returns the line at which parsing would pass a budget, or 0. The parser
// spells out the path of every value, and copies a map's members once for each.
func tooCostly(tokens token.Tokens, budget int) int {
	type key struct{ brackets, column, pathLength, siblings int }
	tokens = slices.DeleteFunc(slices.Clone(tokens), func(next *token.Token) bool { return next.Type == token.CommentType })
	above, brackets := []key{{brackets: -1}}, 0
	for index, next := range tokens {
		switch {
		case next.Type == token.SequenceStartType || next.Type == token.MappingStartType:
			brackets++
		case next.Type == token.SequenceEndType || next.Type == token.MappingEndType:
			brackets = max(0, brackets-1)
		case next.Type == token.MappingValueType && index > 0:
			name := tokens[index-1]
			own := key{brackets: brackets, column: name.Position.Column}
			for top := above[len(above)-1]; top.brackets > brackets || top.brackets == brackets && (brackets > 0 || top.column >= own.column); top = above[len(above)-1] {
				// The first key of a list's item starts a new map.
				if own.siblings = top.siblings + 1; brackets > 0 || index > 1 && tokens[index-2].Type == token.SequenceEntryType {
					own.siblings = 0
				}
				above = above[:len(above)-1]
			}
			own.pathLength = above[len(above)-1].pathLength + len(name.Value)
			above, budget = append(above, own), budget-own.siblings
		}
		if budget -= above[len(above)-1].pathLength; budget < 0 {
			return next.Position.Line
		}
	}
	return 0
}

type anchor struct {
	node *Node
	size int
}

type yamlTree struct {
	anchors map[string]anchor
	// size counts the nodes as if each alias were written out.
	size int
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
		for _, merged := range append([]*Node{value}, value.Items()...) {
			if t.size < 1<<20 {
				node.Children = append(node.Children, merged.Members()...)
			}
		}
	}
	// The last of two keys wins, and a map's own beat those merged into it.
	node.Children = append(node.Children, own...)
}
