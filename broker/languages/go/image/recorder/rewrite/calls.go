package rewrite

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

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
		before := f.insert(argument.Pos(), "")
		given := f.value(argument, effect)
		f.watch(argument, before, node)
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

// watch logs a variable after the statement, if the call has changed it through its address.
func (f *function) watch(argument ast.Expr, before *edit, call *ast.CallExpr) {
	address, ok := argument.(*ast.UnaryExpr)
	if !ok || address.Op != token.AND {
		return
	}
	variable, called := variableOf(f.Info, address.X), f.calledBy(call)
	// Recorded code logs its own writes to fields.
	isOwn := called == nil || called.Pkg() == nil || strings.HasPrefix(called.Pkg().Path()+"/", f.Module+"/")
	if variable == nil || isAggregate(variable.Type()) && isOwn {
		return
	}
	name, number := path(address.X), f.nextSite()
	f.add(&site{Kind: "read", Path: name, Place: "field", Key: cmp.Or(f.cellKey(variable), name)})
	logs, written := "", &site{Kind: "write", Source: computed(f.unlogged(call.Args[0]))}
	if isOwn {
		logs, written.Source = fmt.Sprintf("%s.Cell(%d, &%s) && ", frame, number, name), source{"read", number}
	}
	before.text = fmt.Sprintf("%s.Watch(%s, %d, ", recorder, frame, number)
	f.insert(argument.End(), ")")
	f.changes = append(f.changes, fmt.Sprintf("%s.Done(%s.IsUnchanged(%d, &%s) || %s%s)",
		recorder, frame, number, name, logs, f.logVariable(variable, name, written)))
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
	if changesFirstArgument(called) && len(node.Args) > 0 {
		f.changeWhole(node.Args[0], result)
	} else if changesFirstArgument(called) {
		f.changeWhole(ast.Unparen(node.Fun).(*ast.SelectorExpr).X, result)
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
	if f.isRepeatable(container) && !f.mayMove(container, f.targets) {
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
