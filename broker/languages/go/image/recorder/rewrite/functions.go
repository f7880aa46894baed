package rewrite

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"strings"

	"recorder/inprogram"
)

type function struct {
	*file
	header inprogram.Header
	sites  []*site
	// Its results' variables, with nil for one that has no name.
	results []*types.Var
	// The line of the branch or the loop that is being rewritten.
	within int
	// The calls that log what the current statement's callees have changed.
	changes []string
	// What the current statement assigns to.
	targets []ast.Expr
	// What the current statement uses that is no part of a value, such as an index.
	used []source
}

func (f *file) function(name string, receiver *ast.FieldList, signature *ast.FuncType, body *ast.BlockStmt) {
	own := &function{file: f, header: inprogram.Header{
		Name: name, File: f.positions.Name(), Line: f.line(signature.Pos()), End: f.line(body.End()),
		Package: f.Types.Name(), Path: f.Types.Path(), Module: f.Module, InWorkspace: f.InWorkspace,
	}}
	results := own.nameResults(signature.Results)
	arguments := append(own.arguments(receiver, true), own.arguments(signature.Params, false)...)
	own.header.Arguments = len(own.sites)
	for _, result := range own.results {
		// A result that only `return` sets has no value worth showing before that.
		if result != nil && f.variables[result] != (usage{}) {
			arguments = append(arguments, own.logVariable(result, result.Name(), &site{Kind: "write"}))
		}
	}
	start := f.insert(body.Lbrace+1, "")
	own.statements(body.List)
	start.text = fmt.Sprintf("%s := %s.Enter(%s); defer %[1]s.Exit(%[4]s);%s",
		frame, recorder, f.constant(own.description()), strings.Join(results, ", "), sequence(arguments))
	f.closures(body, name)
}

func (f *function) description() string {
	f.header.Sites = inprogram.FixedSites + len(f.sites)
	text, _ := json.Marshal(f.header)
	text = append(text, '\n')
	for _, site := range f.sites {
		described, _ := json.Marshal(site)
		text = append(append(text, ','), described...)
	}
	return string(text)
}

func (f *function) arguments(list *ast.FieldList, isReceiver bool) (logs []string) {
	if list == nil {
		return nil
	}
	position := 0
	for _, field := range list.List {
		for _, name := range field.Names {
			given := &site{Kind: "argument", Position: position}
			if isReceiver {
				given.Position = "receiver"
			} else if _, ok := field.Type.(*ast.Ellipsis); ok {
				given.Rest = true
			}
			if variable := variableOf(f.Info, name); variable != nil {
				logs = append(logs, f.logVariable(variable, name.Name, given))
			}
			position++
		}
	}
	return logs
}

// nameResults returns pointers to the results, which are read once deferred functions have set them.
func (f *function) nameResults(list *ast.FieldList) (pointers []string) {
	if list == nil {
		return nil
	}
	add := func(variable *types.Var) string {
		name := fmt.Sprintf("%sr%d", recorder, len(pointers))
		if variable != nil {
			name = variable.Name()
		}
		f.results, pointers = append(f.results, variable), append(pointers, "&"+name)
		return name
	}
	if !list.Opening.IsValid() {
		f.insert(list.Pos(), "(")
		defer f.insert(list.End(), ")")
	}
	for _, field := range list.List {
		if field.Names == nil {
			f.insert(field.Pos(), "%s ", add(nil))
		}
		for _, name := range field.Names {
			f.replace(name, add(variableOf(f.Info, name)))
		}
	}
	return pointers
}

// closures rewrites the outermost function literals in a node.
func (f *file) closures(root ast.Node, outer string) {
	ast.PreorderStack(root, nil, func(node ast.Node, around []ast.Node) bool {
		literal, ok := node.(*ast.FuncLit)
		if ok {
			f.function(strings.TrimPrefix(outer+"."+f.closureName(literal, around), "."), nil, literal.Type, literal.Body)
		}
		return !ok
	})
}

// closureName is the name that a literal is given, or else what it is for.
func (f *file) closureName(literal *ast.FuncLit, around []ast.Node) string {
	switch parent := around[len(around)-1].(type) {
	case *ast.AssignStmt:
		for index, value := range parent.Rhs {
			if name := lastName(parent.Lhs[index]); value == literal && name != "" {
				return name
			}
		}
	case *ast.ValueSpec:
		for index, value := range parent.Values {
			if value == literal {
				return parent.Names[index].Name
			}
		}
	case *ast.KeyValueExpr:
		if name := lastName(parent.Key); name != "" {
			return name
		}
	case *ast.CallExpr:
		if lastName(parent.Fun) == "Run" && len(parent.Args) == 2 && parent.Args[1] == literal {
			if title := f.Info.Types[parent.Args[0]].Value; title != nil && title.Kind() == constant.String {
				return strings.ReplaceAll(constant.StringVal(title), " ", "_")
			}
			return "<subtest>"
		}
		switch around[len(around)-2].(type) {
		case *ast.DeferStmt:
			return "<deferred>"
		case *ast.GoStmt:
			return "<goroutine>"
		}
	}
	return "<closure>"
}

func declaredName(declared *ast.FuncDecl) string {
	if declared.Recv == nil || len(declared.Recv.List) == 0 {
		return declared.Name.Name
	}
	return lastName(declared.Recv.List[0].Type) + "." + declared.Name.Name
}

// lastName is `b` for `a.b`, `*b` and `b[T]`.
func lastName(expression ast.Expr) string {
	switch node := ast.Unparen(expression).(type) {
	case *ast.Ident:
		return node.Name
	case *ast.SelectorExpr:
		return node.Sel.Name
	case *ast.StarExpr:
		return lastName(node.X)
	case *ast.IndexExpr:
		return lastName(node.X)
	case *ast.IndexListExpr:
		return lastName(node.X)
	}
	return ""
}

// sequence makes statements of calls, and conjunction the beginning of a condition.
func sequence(calls []string) string { return strings.Join(append(calls, ""), "; ") }

func conjunction(calls []string) string { return strings.Join(append(calls, ""), " && ") }
