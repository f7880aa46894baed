package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
)

// logs are the calls that go before and after a simple statement.
type logs struct{ before, after []string }

// simple rewrites a statement that has no others in it, and adds its sources to f.used.
func (f *function) simple(statement ast.Stmt) (found logs) {
	f.changes, f.targets = nil, nil
	switch node := statement.(type) {
	case *ast.ExprStmt:
		f.used = append(f.used, f.values(node.X)...)
	case *ast.IncDecStmt:
		found = f.update(node.X, computed(), token.NoPos)
	case *ast.SendStmt:
		found = f.send(node)
	case *ast.AssignStmt:
		if f.targets = node.Lhs; node.Tok == token.ASSIGN || node.Tok == token.DEFINE {
			found = f.assign(node.Lhs, node.Rhs)
		} else {
			found = f.update(node.Lhs[0], f.values(node.Rhs[0])[0], f.lastEffect(node.Lhs[0], node.Rhs[0]))
		}
	case *ast.DeclStmt:
		for _, specification := range node.Decl.(*ast.GenDecl).Specs {
			declared := specification.(*ast.ValueSpec)
			names := make([]ast.Expr, len(declared.Names))
			for index, name := range declared.Names {
				names[index] = name
			}
			found.after = append(found.after, f.assign(names, declared.Values).after...)
		}
	}
	// A new variable may hide one that those calls name.
	if assigned, ok := statement.(*ast.AssignStmt); ok && f.hidesAnArgument(assigned) {
		return found
	}
	found.after = append(f.changes, found.after...)
	return found
}

func (f *function) hidesAnArgument(node *ast.AssignStmt) bool {
	for _, value := range node.Rhs {
		if node.Tok == token.DEFINE && f.mayMove(value, node.Lhs) {
			return true
		}
	}
	return false
}

func (f *function) assign(targets, values []ast.Expr) (found logs) {
	effect := f.lastEffect(append(append([]ast.Expr{}, targets...), values...)...)
	var sources []source
	switch {
	case len(values) == 0:
		for range targets {
			sources = append(sources, computed())
		}
	case len(values) == len(targets):
		for _, value := range values {
			sources = append(sources, f.value(value, effect))
		}
	default:
		sources, found.before = f.several(ast.Unparen(values[0]), len(targets), effect)
	}
	f.used = append(f.used, sources...)
	for index, target := range targets {
		found.after = append(found.after, f.write(ast.Unparen(target), targets, sources[index], effect)...)
	}
	return found
}

// several is for a call with several results, or a value and whether there is one.
func (f *function) several(value ast.Expr, count int, effect token.Pos) (sources []source, before []string) {
	var whole source
	if _, isCall := value.(*ast.CallExpr); isCall {
		return parts(f.operand(value, effect), count), nil
	} else if found := f.placeOf(value); found == nil {
		whole = f.operand(value, effect)
	} else if holder, index := f.holderOf(found, effect); found.isLogged && !effect.IsValid() {
		whole, f.used = source{"read", f.nextSite()}, append(f.used, index)
		before = []string{f.log(value, found, "read", holder, nil)}
	} else {
		whole, f.used = part(found.key, holder), append(f.used, index)
	}
	return []source{whole, computed(whole)}, before
}

// write returns the call that logs an assignment's target, if it can be found again afterwards.
func (f *function) write(target ast.Expr, targets []ast.Expr, value source, effect token.Pos) []string {
	if variable := variableOf(f.Info, target); variable != nil {
		return []string{f.logVariable(variable, path(target), &site{Kind: "write", Source: value})}
	}
	found := f.placeOf(target)
	if found == nil {
		return nil
	}
	holder, index := f.holderOf(found, effect)
	f.used = append(f.used, holder, index)
	if !found.isLogged || f.mayMove(target, targets) {
		return nil
	}
	return []string{f.log(target, found, "write", holder, value)}
}

// update is for `x += y` and `x++`.
func (f *function) update(target ast.Expr, operand source, effect token.Pos) (found logs) {
	target = ast.Unparen(target)
	old := f.unlogged(target)
	if variable := variableOf(f.Info, target); variable != nil && f.cellKey(variable) != "" {
		old = source{"read", f.nextSite()}
		number := f.add(&site{Kind: "read", Path: path(target), Place: "field", Key: f.cellKey(variable)})
		found.before = []string{fmt.Sprintf("%s.Cell(%d, &%s)", frame, number, path(target))}
	} else if at := f.placeOf(target); at != nil && at.isLogged && !effect.IsValid() {
		old = source{"read", f.nextSite()}
		found.before = []string{f.log(target, at, "read", f.unlogged(at.holder), nil)}
	}
	value := computed(old, operand)
	f.used = append(f.used, value)
	found.after = f.write(target, []ast.Expr{target}, value, effect)
	return found
}

// send logs an item of the channel, before another goroutine can receive it.
func (f *function) send(node *ast.SendStmt) (found logs) {
	effect := f.lastEffect(node.Chan, node.Value)
	channel := f.value(node.Chan, effect)
	before := f.insert(node.Value.Pos(), "")
	value := f.value(node.Value, effect)
	f.used = append(f.used, channel, value)
	if !f.isRepeatable(node.Chan) {
		return found
	}
	number := f.add(&site{Kind: "write", Path: path(node.Chan), Place: "item", Of: channel, Source: value})
	arguments := fmt.Sprintf(`%d, %s, "<-", `, number, path(node.Chan))
	// An operator's result may take its type from the channel, which it cannot within a call.
	if _, isOperation := ast.Unparen(node.Value).(*ast.BinaryExpr); f.isRepeatable(node.Value) {
		found.before = []string{fmt.Sprintf("%s.Entry(%s%s)", frame, arguments, path(node.Value))}
	} else if !isOperation || types.Identical(f.Info.TypeOf(node.Value), f.Info.TypeOf(node.Value).Underlying()) {
		before.text = fmt.Sprintf("%s.Entry(%s, %s", recorder, frame, arguments)
		f.insert(node.Value.End(), ")")
	}
	return found
}

// returned is the source of a `return`'s value.
func (f *function) returned(node *ast.ReturnStmt) source {
	sources := f.values(node.Results...)
	if len(sources) == 1 && len(f.results) > 1 {
		return sources[0]
	}
	known := map[string]source{}
	for index, result := range f.results {
		value := computed()
		if len(sources) > 0 {
			value = sources[index]
		} else if result != nil && f.cellKey(result) == "" {
			value = sameOrCopy(source{"variable", result.Name()})
		}
		known[fmt.Sprint(index)] = value
	}
	switch len(known) {
	case 0:
		return nil
	case 1:
		return known["0"]
	}
	return source{"new", known}
}
