package rewrite

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
)

// loop logs its line and its writes in its condition, the one place that each round passes.
func (f *function) loop(node *ast.ForStmt, line head) {
	line.text = fmt.Sprintf("%s.Loop(%d); ", frame, line.number)
	first := f.simple(node.Init)
	again := []string{fmt.Sprintf("%s.Line(%d)", frame, line.number)}
	// An assignment can log the line before its own reads and calls.
	if post, ok := node.Post.(*ast.AssignStmt); ok && post.Tok == token.ASSIGN && len(post.Lhs) == len(post.Rhs) {
		f.insert(post.Pos(), "_, ")
		f.insert(post.Rhs[0].Pos(), "%s, ", again[0])
		again = nil
	}
	again = append(again, f.simple(node.Post).after...)
	logs := fmt.Sprintf("(%s.IsFirst(%d) && %s0 == 0 || %s0 == 0)",
		frame, line.number, conjunction(first.after), conjunction(again))
	if node.Cond != nil {
		f.finish(line, first.before, f.condition(node.Cond, logs+" && "))
	} else {
		// With a condition, it would no longer be a statement that can end a function.
		f.insert(node.Body.Lbrace+1, "_ = %s; ", logs)
		f.finish(line, first.before)
	}
	f.branch(node, node.Body.List)
}

func (f *function) rangeLoop(node *ast.RangeStmt, line head) {
	line.text = fmt.Sprintf("%s.Loop(%d); ", frame, line.number)
	kind := f.Info.TypeOf(node.X)
	logs := []string{fmt.Sprintf("%s.Round(%d)", frame, line.number)}
	var key, item source
	switch {
	case (is[*types.Slice](kind) || is[*types.Map](kind)) && node.Tok == token.DEFINE && variableOf(f.Info, node.Value) != nil:
		var next string
		item, next = f.rangeItem(node)
		key, logs = computed(), append(logs, next)
	case is[*types.Array](kind) || is[*types.Pointer](kind):
		// Go may not evaluate an array at all.
		key, item = computed(), part(nil, f.unlogged(node.X))
	case is[*types.Chan](kind):
		key = part(nil, f.values(node.X)[0])
	default:
		key = computed(f.values(node.X)...)
		item = key
	}
	f.finish(line, nil, key, item)
	for index, target := range []ast.Expr{node.Key, node.Value} {
		if variable := variableOf(f.Info, target); variable != nil {
			logs = append(logs, f.logVariable(variable, path(target), &site{Kind: "write", Source: []source{key, item}[index]}))
		}
	}
	f.insert(node.Body.Lbrace+1, "%s", sequence(logs))
	f.branch(node, node.Body.List)
}

// rangeItem returns the source of a slice's or a map's item, and the call that logs it as a read.
func (f *function) rangeItem(node *ast.RangeStmt) (item source, next string) {
	key := path(node.Key)
	if key == "_" {
		key = recorder + "key"
		f.replace(node.Key, key)
	}
	before := f.insert(node.X.Pos(), "")
	container, variable := f.values(node.X)[0], 0
	f.insert(node.X.End(), ")")
	// Later rounds are other statements, which can find the container only as a variable.
	if f.used = append(f.used, container); container[0] != "variable" {
		name := "range " + path(node.X)
		variable = f.add(&site{Kind: "write", Path: name, Source: container})
		container = source{"variable", name}
	}
	number := f.add(&site{Kind: "read", Path: path(node.X), Place: "item", Of: container})
	before.text = fmt.Sprintf("%s.Over(%s, %d, %d, ", recorder, frame, number, variable)
	return source{"read", number}, fmt.Sprintf("%s.Next(%d, &%s, &%s)", frame, number, key, path(node.Value))
}
