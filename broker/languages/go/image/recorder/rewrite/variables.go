package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
)

// usage is what a file does with a variable.
type usage struct {
	// Whether its name is not enough to find its last write: a closure has it, or it hides another.
	needsAddress bool
	isPointedTo  bool
	// Whether it is a struct or an array that may be changed in place.
	isChanged bool
}

func survey(info *types.Info, syntax *ast.File) map[*types.Var]usage {
	found := map[*types.Var]usage{}
	change := func(target ast.Expr, isPointedTo bool) {
		if variable, isWhole := rootOf(info, target); variable != nil && (isPointedTo || !isWhole) {
			use := found[variable]
			use.isChanged = isAggregate(variable.Type())
			use.isPointedTo = use.isPointedTo || isWhole
			found[variable] = use
		}
	}
	var visit func(root, owner ast.Node)
	visit = func(root, owner ast.Node) {
		ast.Inspect(root, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl, *ast.FuncLit:
				if node != root {
					visit(node, node)
					return false
				}
			case *ast.Ident:
				if variable := variableOf(info, node); variable != nil && isSharedOrHiding(variable, owner) {
					use := found[variable]
					use.needsAddress = true
					found[variable] = use
				}
			case *ast.AssignStmt:
				for _, target := range node.Lhs {
					change(target, false)
				}
			case *ast.IncDecStmt:
				change(node.X, false)
			case *ast.UnaryExpr:
				if node.Op == token.AND {
					change(node.X, true)
				}
			case *ast.SliceExpr:
				if is[*types.Array](info.TypeOf(node.X)) {
					change(node.X, true)
				}
			case *ast.SelectorExpr:
				if takesAddress(info, node) {
					change(node.X, true)
				}
			}
			return true
		})
	}
	visit(syntax, syntax)
	return found
}

func isSharedOrHiding(variable *types.Var, owner ast.Node) bool {
	isOwn := func(object types.Object) bool { return owner.Pos() <= object.Pos() && object.Pos() < owner.End() }
	if !isOwn(variable) || variable.Parent() == nil {
		return true
	}
	_, hidden := variable.Parent().Parent().LookupParent(variable.Name(), variable.Pos())
	return hidden != nil && isOwn(hidden)
}

// takesAddress says whether a method with a pointer receiver is selected from a value.
func takesAddress(info *types.Info, selector *ast.SelectorExpr) bool {
	selection := info.Selections[selector]
	return selection != nil && selection.Kind() == types.MethodVal && !is[*types.Pointer](selection.Recv()) &&
		is[*types.Pointer](selection.Obj().(*types.Func).Signature().Recv().Type())
}

// rootOf is the variable whose own memory has the expression's.
func rootOf(info *types.Info, expression ast.Expr) (variable *types.Var, isWhole bool) {
	var holder ast.Expr
	switch node := ast.Unparen(expression).(type) {
	case *ast.Ident:
		return variableOf(info, node), true
	case *ast.SelectorExpr:
		holder = node.X
	case *ast.IndexExpr:
		holder = node.X
	}
	if holder != nil && isAggregate(info.TypeOf(holder)) {
		variable, _ = rootOf(info, holder)
	}
	return variable, false
}

// variableOf takes a name, which may be another package's.
func variableOf(info *types.Info, expression ast.Expr) *types.Var {
	name, _ := ast.Unparen(expression).(*ast.Ident)
	if selector, ok := ast.Unparen(expression).(*ast.SelectorExpr); ok && info.Selections[selector] == nil {
		name = selector.Sel
	}
	if name == nil || name.Name == "_" {
		return nil
	}
	if variable, ok := info.ObjectOf(name).(*types.Var); ok && !variable.IsField() {
		return variable
	}
	return nil
}

func is[T types.Type](given types.Type) bool {
	if given == nil {
		return false
	}
	_, ok := given.Underlying().(T)
	return ok
}

func isAggregate(given types.Type) bool { return is[*types.Struct](given) || is[*types.Array](given) }

func isGlobal(variable *types.Var) bool { return variable.Parent() == variable.Pkg().Scope() }

// throughPointer is the key of a variable that is also reached as `*p`.
const throughPointer = "*"

// cellKey is the key of a variable that is logged by its address. It is empty for a call's own.
func (f *function) cellKey(variable *types.Var) string {
	switch use := f.variables[variable]; {
	case isGlobal(variable):
		return variable.Pkg().Name() + "." + variable.Name()
	case use.isPointedTo && !isAggregate(variable.Type()):
		return throughPointer
	case use.needsAddress:
		return variable.Name()
	}
	return ""
}

// logVariable adds the site of a write or an argument, and returns the call that logs it.
func (f *function) logVariable(variable *types.Var, name string, written *site) string {
	method, isChanged := "Variable", f.variables[variable].isChanged
	written.Path, written.New = name, isChanged && written.Kind == "write"
	if written.Key = f.cellKey(variable); written.Key != "" {
		method, written.Place = "Cell", "field"
	} else if isChanged || is[*types.Slice](variable.Type()) && len(written.Source) > 0 && written.Source[0] == "new" {
		method = "Object"
	}
	return fmt.Sprintf("%s.%s(%d, &%s)", frame, method, f.add(written), name)
}
