package rewrite

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// lastEffect is the position of the last call or receive among some operands. Go reads the other operands
// after those, and programs rely on it, so a read before that position must not be made into a call.
func (f *function) lastEffect(operands ...ast.Expr) (last token.Pos) {
	for _, operand := range operands {
		if operand == nil {
			continue
		}
		ast.Inspect(operand, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncLit:
				return false
			case *ast.CallExpr:
				if !f.isInert(node) {
					last = max(last, node.Lparen)
				}
			case *ast.UnaryExpr:
				if node.Op == token.ARROW {
					last = max(last, node.End())
				}
			}
			return true
		})
	}
	return last
}

// isInert says whether a call is a conversion, or of a built-in function that changes nothing.
func (f *function) isInert(call *ast.CallExpr) bool {
	called := f.Info.Types[call.Fun]
	return called.IsType() ||
		called.IsBuiltin() && slices.Contains([]string{"len", "cap", "min", "max", "make", "new"}, lastName(call.Fun))
}

// isRepeatable says whether an expression can be written again on one line, and has the same value then.
func (f *function) isRepeatable(expression ast.Expr) bool {
	switch node := expression.(type) {
	case *ast.Ident:
		return true
	case *ast.BasicLit:
		return !strings.Contains(node.Value, "\n")
	case *ast.ParenExpr:
		return f.isRepeatable(node.X)
	case *ast.SelectorExpr:
		return f.isRepeatable(node.X)
	case *ast.StarExpr:
		return f.isRepeatable(node.X)
	case *ast.TypeAssertExpr:
		return f.isRepeatable(node.X) && f.isRepeatable(node.Type)
	case *ast.UnaryExpr:
		return node.Op != token.ARROW && f.isRepeatable(node.X)
	case *ast.BinaryExpr:
		return f.isRepeatable(node.X) && f.isRepeatable(node.Y)
	case *ast.IndexExpr:
		return f.isRepeatable(node.X) && f.isRepeatable(node.Index)
	case *ast.CallExpr:
		return len(node.Args) == 1 && f.isInert(node) && lastName(node.Fun) != "new" && lastName(node.Fun) != "make" &&
			f.isRepeatable(node.Fun) && f.isRepeatable(node.Args[0])
	}
	return false
}

// mayMove says whether assigning to the targets may change which place one of them stands for.
func (f *function) mayMove(target ast.Expr, targets []ast.Expr) (may bool) {
	ast.Inspect(target, func(node ast.Node) bool {
		if inner, ok := node.(ast.Expr); ok && inner != target {
			may = may || slices.ContainsFunc(targets, func(other ast.Expr) bool { return f.mayAlias(inner, other) })
		}
		return !may
	})
	return may
}

func (f *function) mayAlias(read, written ast.Expr) bool {
	readType, writtenType := f.Info.TypeOf(read), f.Info.TypeOf(written)
	if readType == nil || writtenType == nil {
		return false
	}
	switch written := ast.Unparen(written).(type) {
	case *ast.Ident:
		name, ok := read.(*ast.Ident)
		return ok && name.Name == written.Name
	case *ast.SelectorExpr:
		selector, ok := read.(*ast.SelectorExpr)
		return ok && selector.Sel.Name == written.Sel.Name
	case *ast.IndexExpr:
		_, ok := read.(*ast.IndexExpr)
		return ok && types.Identical(readType, writtenType)
	case *ast.StarExpr:
		_, isName := ast.Unparen(written.X).(*ast.Ident)
		return !isName || types.Identical(readType, writtenType)
	}
	return false
}
