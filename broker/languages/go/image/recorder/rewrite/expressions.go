package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// values rewrites expressions that are evaluated together, and returns their sources.
func (f *function) values(expressions ...ast.Expr) []source {
	effect, sources := f.lastEffect(expressions...), make([]source, len(expressions))
	for index, expression := range expressions {
		sources[index] = f.value(expression, effect)
	}
	return sources
}

// value is for an expression whose value is copied. See lastEffect for `effect`.
func (f *function) value(expression ast.Expr, effect token.Pos) source {
	found := f.operand(expression, effect)
	if (found[0] == "variable" || found[0] == "read") && isAggregate(f.Info.TypeOf(expression)) {
		return sameOrCopy(found)
	}
	return found
}

func (f *function) operand(expression ast.Expr, effect token.Pos) source {
	if described := f.Info.Types[expression]; expression == nil || described.Value != nil || described.IsType() {
		return computed()
	}
	if inner, ok := expression.(*ast.ParenExpr); ok {
		return f.operand(inner.X, effect)
	}
	if variable := variableOf(f.Info, expression); variable != nil {
		return f.variable(expression, variable)
	}
	if found := f.placeOf(expression); found != nil {
		return f.read(expression, found, effect)
	}
	switch node := expression.(type) {
	case *ast.CallExpr:
		return f.call(node, effect)
	case *ast.CompositeLit:
		return f.literal(node, effect)
	case *ast.BinaryExpr:
		if node.Op == token.LAND || node.Op == token.LOR {
			// Each side is finished before what follows it begins.
			return computed(f.values(node.X)[0], f.values(node.Y)[0])
		}
		return computed(f.operand(node.X, effect), f.operand(node.Y, effect))
	case *ast.UnaryExpr:
		return f.unary(node, effect)
	case *ast.TypeAssertExpr:
		return f.operand(node.X, effect)
	case *ast.SelectorExpr:
		return computed(f.operand(node.X, effect))
	case *ast.IndexExpr:
		return computed(f.operand(node.X, effect), f.operand(node.Index, effect))
	case *ast.SliceExpr:
		whole := f.operand(node.X, effect)
		bounds := computed(f.operand(node.Low, effect), f.operand(node.High, effect), f.operand(node.Max, effect))
		if is[*types.Basic](f.Info.TypeOf(node)) {
			return computed(whole, bounds)
		}
		f.used = append(f.used, bounds)
		return sameOrCopy(whole)
	}
	return computed()
}

func (f *function) variable(node ast.Expr, variable *types.Var) source {
	key := f.cellKey(variable)
	if key == "" {
		return source{"variable", variable.Name()}
	}
	// The variable itself is still read when Go would read it.
	number := f.add(&site{Kind: "read", Path: path(node), Place: "field", Key: key})
	f.insert(node.Pos(), "(*%s.Cell(%s, %d, &", recorder, frame, number)
	f.insert(node.End(), "))")
	return source{"read", number}
}

func (f *function) unary(node *ast.UnaryExpr, effect token.Pos) source {
	switch node.Op {
	case token.ARROW:
		return part(nil, f.values(node.X)[0])
	case token.AND:
		if isAggregate(f.Info.TypeOf(node.X)) {
			return f.operand(node.X, effect)
		}
		if _, isLiteral := ast.Unparen(node.X).(*ast.CompositeLit); !isLiteral {
			return computed(f.unlogged(node.X))
		}
	}
	return computed(f.operand(node.X, effect))
}

func (f *function) call(node *ast.CallExpr, effect token.Pos) source {
	switch called := f.Info.Types[node.Fun]; {
	case called.IsType():
		return f.conversion(node, effect)
	case called.IsBuiltin():
		return f.builtin(node, effect)
	}
	effect = f.lastEffect(append([]ast.Expr{node.Fun}, node.Args...)...)
	described := &site{Kind: "call", Name: lastName(node.Fun)}
	if selector, ok := ast.Unparen(node.Fun).(*ast.SelectorExpr); ok && f.isMethod(selector) {
		described.Receiver = f.value(selector.X, effect)
		f.header.IsAHelper = f.header.IsAHelper || described.Name == "Helper"
	} else if _, isName := node.Fun.(*ast.Ident); !isName {
		f.used = append(f.used, f.operand(node.Fun, effect))
	}
	for _, argument := range node.Args {
		given := f.value(argument, effect)
		if several, ok := f.Info.TypeOf(argument).(*types.Tuple); ok {
			described.Arguments = parts(given, several.Len())
		} else if node.Ellipsis.IsValid() && argument == node.Args[len(node.Args)-1] {
			described.Rest = given
		} else {
			described.Arguments = append(described.Arguments, given)
		}
	}
	result := source{"call", f.add(described)}
	if called := f.calledBy(node); called != nil && called.Pkg() != nil && called.Pkg() != f.Types {
		return f.libraryCall(node, called, described, result)
	}
	return result
}

func parts(whole source, count int) (found []source) {
	for index := range count {
		found = append(found, part(index, whole))
	}
	return found
}

func (f *function) isMethod(selector *ast.SelectorExpr) bool {
	selection := f.Info.Selections[selector]
	return selection != nil && selection.Kind() == types.MethodVal
}

func (f *function) calledBy(node *ast.CallExpr) (called *types.Func) {
	if selector, ok := ast.Unparen(node.Fun).(*ast.SelectorExpr); ok {
		called, _ = f.Info.Uses[selector.Sel].(*types.Func)
	}
	return called
}

// libraryCall adds what is known of a function of another package.
func (f *function) libraryCall(node *ast.CallExpr, called *types.Func, described *site, result source) source {
	from := called.Pkg().Path()
	if changesFirstArgument(called) {
		f.changeWhole(node.Args[0], result)
	}
	if strings.HasPrefix(from, "encoding/") || from == "fmt" && strings.Contains(called.Name(), "can") || from == "errors" {
		for _, argument := range node.Args {
			if address, ok := argument.(*ast.UnaryExpr); ok && address.Op == token.AND {
				if variable := variableOf(f.Info, address.X); variable != nil {
					written := &site{Kind: "write", Source: computed(result)}
					f.changes = append(f.changes, f.logVariable(variable, path(address.X), written))
				}
			}
		}
	}
	if why := varying(called); why != "" {
		return computed(result, source{"varying", why})
	}
	if (from == "slices" || from == "maps") && len(described.Arguments) > 0 {
		return either(items(described.Arguments[0]), result)
	}
	return result
}

func (f *function) changeWhole(container ast.Expr, value source) {
	if sliced, ok := container.(*ast.SliceExpr); ok && is[*types.Slice](f.Info.TypeOf(sliced.X)) {
		container = sliced.X
	}
	if f.isRepeatable(container) {
		number := f.add(&site{Kind: "write", Path: path(container), Place: "whole", Source: value})
		f.changes = append(f.changes, fmt.Sprintf("%s.Whole(%d, %s)", frame, number, path(container)))
	}
}

func (f *function) conversion(node *ast.CallExpr, effect token.Pos) source {
	// Arithmetic on an address must have no call within it, at which the stack could move.
	if types.Identical(f.Info.TypeOf(node).Underlying(), types.Typ[types.UnsafePointer]) {
		return computed()
	}
	return either(f.value(node.Args[0], effect))
}

func (f *function) builtin(node *ast.CallExpr, effect token.Pos) source {
	name := lastName(node.Fun)
	if _, isUnsafe := ast.Unparen(node.Fun).(*ast.SelectorExpr); isUnsafe {
		return computed()
	}
	before := f.insert(node.Pos(), "")
	if !f.isInert(node) {
		effect = f.lastEffect(node.Args...)
	}
	var given []source
	for _, argument := range node.Args {
		given = append(given, f.value(argument, effect))
	}
	switch name {
	case "make", "new":
		return source{"new", map[string]source{}, computed(given...)}
	case "min", "max":
		return either(given...)
	case "copy", "clear", "delete":
		f.changeWhole(node.Args[0], computed(given[1:]...))
	case "append":
		if node.Ellipsis.IsValid() {
			return either(items(given[1]), sameOrCopy(given[0]))
		}
		first := f.nextSite()
		for _, item := range given[1:] {
			f.add(&site{Kind: "write", Path: path(node.Args[0]), Place: "item", Of: given[0], Source: item})
		}
		before.text = fmt.Sprintf("%s.Appended(%s, %d, %d, ", recorder, frame, first, len(given)-1)
		f.insert(node.End(), ")")
		f.used = append(f.used, given[1:]...)
		return sameOrCopy(given[0])
	}
	return computed(given...)
}
