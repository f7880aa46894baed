package rewrite

import (
	"go/ast"
	"go/token"
	"go/types"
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
	switch {
	case !isAggregate(f.Info.TypeOf(expression)):
	case f.variables[variableOf(f.Info, expression)].isChanged:
		// A copy has the fields as they are now, whatever is later written to the original.
		return either(found, items(found))
	case found[0] == "read":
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
			left := f.values(node.X)[0]
			// The right side may not run, and then what it names may not exist.
			defer func(changes []string) { f.changes = changes }(f.changes)
			return computed(left, f.values(node.Y)[0])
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
