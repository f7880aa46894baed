package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
)

func (f *function) statements(list []ast.Stmt) {
	for _, statement := range list {
		f.statement(statement, statement.Pos())
	}
}

// branch rewrites statements that run only if the one at `decider` lets them.
func (f *function) branch(decider ast.Node, list []ast.Stmt) {
	outer := f.within
	f.within = f.line(decider.Pos())
	f.statements(list)
	f.within = outer
}

// head is a statement's line site, and the text that logs it.
type head struct {
	*edit
	site   *site
	number int
}

func (f *function) begin(statement ast.Node, at token.Pos) head {
	f.used = nil
	described := &site{Kind: "line", Line: f.line(statement.Pos()), Within: f.within}
	number := f.add(described)
	return head{f.insert(at, "%s.Line(%d); ", frame, number), described, number}
}

// finish is called once the statement's own expressions have been rewritten.
func (f *function) finish(line head, before []string, used ...source) {
	line.text += sequence(before)
	line.site.Source = computed(append(used, f.used...)...)
}

// statement is logged at `at`, which is before the label of a statement that must follow its label.
func (f *function) statement(statement ast.Stmt, at token.Pos) {
	switch node := statement.(type) {
	case *ast.EmptyStmt:
	case *ast.BlockStmt:
		f.statements(node.List)
	case *ast.LabeledStmt:
		switch node.Stmt.(type) {
		case *ast.ForStmt, *ast.RangeStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
			f.statement(node.Stmt, at)
		default:
			f.statement(node.Stmt, node.Stmt.Pos())
		}
	case *ast.ReturnStmt:
		line := f.begin(node, at)
		value := f.returned(node)
		number := f.add(&site{Kind: "return", Line: line.site.Line, Source: value})
		line.text = fmt.Sprintf("%s.Return(%d, %d); ", frame, line.number, number)
		f.finish(line, nil, value)
	case *ast.GoStmt:
		f.finish(f.begin(node, at), nil, f.values(node.Call)...)
	case *ast.DeferStmt:
		f.finish(f.begin(node, at), nil, f.values(node.Call)...)
	case *ast.IfStmt:
		f.conditional(node, f.begin(node, at))
	case *ast.ForStmt:
		f.loop(node, f.begin(node, at))
	case *ast.RangeStmt:
		f.rangeLoop(node, f.begin(node, at))
	case *ast.SwitchStmt:
		f.valueSwitch(node, f.begin(node, at))
	case *ast.TypeSwitchStmt:
		f.typeSwitch(node, f.begin(node, at))
	case *ast.SelectStmt:
		f.selection(node, f.begin(node, at))
	default:
		if declaration, ok := node.(*ast.DeclStmt); ok && declaration.Decl.(*ast.GenDecl).Tok != token.VAR {
			return
		}
		line := f.begin(node, at)
		found := f.simple(node)
		f.finish(line, found.before)
		for _, call := range found.after {
			f.insert(node.End(), "; %s", call)
		}
	}
}

// condition rewrites one, with `first` before it.
func (f *function) condition(node ast.Expr, first string) source {
	if first != "" {
		f.insert(node.Pos(), "%s%s.Bool(", first, recorder)
		defer f.insert(node.End(), ")")
	}
	return f.values(node)[0]
}

func (f *function) conditional(node *ast.IfStmt, line head) {
	found := f.simple(node.Init)
	f.finish(line, found.before, f.condition(node.Cond, conjunction(found.after)))
	f.branch(node, node.Body.List)
	if chained, ok := node.Else.(*ast.IfStmt); ok {
		f.insert(chained.Pos(), "{ ")
		defer f.insert(chained.End(), " }")
	}
	if node.Else != nil {
		f.branch(node, []ast.Stmt{node.Else})
	}
}

// initialise rewrites a switch's first statement. To log after it, the rest becomes an inner switch, which
// begins at `rest`. It returns the calls that go before the switch, and the text that goes after.
func (f *function) initialise(first ast.Stmt, rest token.Pos) (before []string, closing string) {
	found := f.simple(first)
	if len(found.after) == 0 {
		return found.before, ""
	}
	f.insert(rest, "{ default: %sswitch ", sequence(found.after))
	return found.before, " }"
}

func (f *function) valueSwitch(node *ast.SwitchStmt, line head) {
	rest := node.Body.Lbrace
	if node.Tag != nil {
		rest = node.Tag.Pos()
	}
	before, closing := f.initialise(node.Init, rest)
	used := f.values(node.Tag)
	for _, clause := range node.Body.List {
		for _, choice := range clause.(*ast.CaseClause).List {
			used = append(used, f.values(choice)...)
		}
	}
	f.finish(line, before, used...)
	for _, clause := range node.Body.List {
		f.branch(node, clause.(*ast.CaseClause).Body)
	}
	f.insert(node.End(), "%s", closing)
}

func (f *function) typeSwitch(node *ast.TypeSwitchStmt, line head) {
	before, closing := f.initialise(node.Init, node.Assign.Pos())
	var subject source
	switch assertion := node.Assign.(type) {
	case *ast.AssignStmt:
		subject = f.values(assertion.Rhs[0])[0]
	case *ast.ExprStmt:
		subject = f.values(assertion.X)[0]
	}
	f.finish(line, before, subject)
	for _, statement := range node.Body.List {
		clause := statement.(*ast.CaseClause)
		if variable, ok := f.Info.Implicits[clause].(*types.Var); ok {
			f.insert(clause.Colon+1, " %s; ", f.logVariable(variable, variable.Name(), &site{Kind: "write", Source: subject}))
		}
		f.branch(node, clause.Body)
	}
	f.insert(node.End(), "%s", closing)
}

// selection logs what a case has received once it is chosen.
func (f *function) selection(node *ast.SelectStmt, line head) {
	for _, statement := range node.Body.List {
		switch clause := statement.(*ast.CommClause); operation := clause.Comm.(type) {
		case *ast.AssignStmt:
			f.insert(clause.Colon+1, " %s", sequence(f.assign(operation.Lhs, operation.Rhs).after))
		case *ast.SendStmt:
			f.used = append(f.used, f.values(operation.Chan, operation.Value)...)
		case *ast.ExprStmt:
			f.used = append(f.used, f.values(operation.X)...)
		}
	}
	f.finish(line, nil)
	for _, clause := range node.Body.List {
		f.branch(node, clause.(*ast.CommClause).Body)
	}
}
