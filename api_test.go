package mcpwitness_test

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const apiFile = "testdata/api.txt"

var update = flag.Bool("update", false, "add new exported names to "+apiFile)

// TestAPI holds the exported API to its list. A name joins with -update; one that leaves
// or changes needs an edit of the list, and an upgrade step in the changelog.
func TestAPI(t *testing.T) {
	stored, err := os.ReadFile(apiFile)
	if err != nil {
		t.Fatal(err)
	}
	listed := strings.FieldsFunc(string(stored), func(char rune) bool { return char == '\n' || char == '\r' })
	exported := exportedAPI(t)
	for _, line := range listed {
		if !slices.Contains(exported, line) {
			t.Errorf("gone or changed, which breaks programs that use it: %s", line)
		}
	}
	if *update && !t.Failed() {
		if err := os.WriteFile(apiFile, []byte(strings.Join(exported, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range exported {
		if !slices.Contains(listed, line) {
			t.Errorf("not listed; if it is to be kept for good, run go test -run TestAPI . -update: %s", line)
		}
	}
}

// exportedAPI returns a sorted line for each exported name, field and method of
// the packages that another module can import.
func exportedAPI(t *testing.T) (lines []string) {
	err := filepath.WalkDir(".", func(path string, entry os.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if name := entry.Name(); entry.IsDir() && (name == "internal" || name == "testdata" || path != "." && name[0] == '.') {
			return filepath.SkipDir
		}
		if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil || file.Name.Name == "main" {
			return err
		}
		for _, declaration := range file.Decls {
			for _, line := range declared(declaration) {
				lines = append(lines, file.Name.Name+"."+line)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func declared(declaration ast.Decl) (lines []string) {
	switch declaration := declaration.(type) {
	case *ast.FuncDecl:
		name, kind := declaration.Name.Name, " func"
		if declaration.Recv != nil {
			receiver := typeText(declaration.Recv.List[0].Type)
			name, kind = strings.TrimPrefix(receiver, "*")+"."+name, " method of "+receiver+" "
		}
		if ast.IsExported(name) && declaration.Name.IsExported() {
			return []string{name + kind + typeParameters(declaration.Type.TypeParams) + strings.TrimPrefix(typeText(declaration.Type), "func")}
		}
	case *ast.GenDecl:
		for _, spec := range declaration.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				lines = append(lines, declaredType(spec)...)
			case *ast.ValueSpec:
				lines = append(lines, declaredValues(declaration.Tok, spec)...)
			}
		}
	}
	return lines
}

func declaredValues(kind token.Token, spec *ast.ValueSpec) (lines []string) {
	for index, name := range spec.Names {
		line := name.Name + " " + kind.String()
		if spec.Type != nil {
			line += " " + typeText(spec.Type)
		}
		if index < len(spec.Values) {
			line += " = " + types.ExprString(spec.Values[index])
		}
		if name.IsExported() {
			lines = append(lines, line)
		}
	}
	return lines
}

func declaredType(spec *ast.TypeSpec) []string {
	if !spec.Name.IsExported() {
		return nil
	}
	head := spec.Name.Name + " type" + typeParameters(spec.TypeParams) + " "
	structure, isStruct := spec.Type.(*ast.StructType)
	if !isStruct {
		return []string{head + typeText(spec.Type)}
	}
	lines := []string{head + "struct"}
	for _, field := range structure.Fields.List {
		text := typeText(field.Type)
		if field.Tag != nil {
			text += " " + field.Tag.Value
		}
		if field.Names == nil {
			lines = append(lines, spec.Name.Name+" embeds "+text)
		}
		for _, name := range field.Names {
			if name.IsExported() {
				lines = append(lines, spec.Name.Name+"."+name.Name+" field "+text)
			}
		}
	}
	return lines
}

func typeParameters(list *ast.FieldList) string {
	if list == nil {
		return ""
	}
	return "[" + fieldTypes(list) + "]"
}

// typeText writes a type. It leaves out the names of a function's parameters,
// which no caller depends on.
func typeText(expression ast.Expr) string {
	function, isFunction := expression.(*ast.FuncType)
	if !isFunction {
		return types.ExprString(expression)
	}
	text := "func(" + fieldTypes(function.Params) + ")"
	if function.Results != nil {
		text += " (" + fieldTypes(function.Results) + ")"
	}
	return text
}

func fieldTypes(list *ast.FieldList) string {
	var texts []string
	for _, field := range list.List {
		texts = append(texts, slices.Repeat([]string{typeText(field.Type)}, max(len(field.Names), 1))...)
	}
	return strings.Join(texts, ", ")
}
