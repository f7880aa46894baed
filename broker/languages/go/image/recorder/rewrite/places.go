package rewrite

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
)

// place is a field, an item or a pointer's target, as package inprogram is told of it.
type place struct {
	site
	// The name of the function that logs it, and the arguments that come before the value.
	logger, arguments string
	// The expression that has it, and the embedded fields between the two.
	holder   ast.Expr
	embedded []string
	index    ast.Expr
	// Its key, if that is known before the program runs.
	key      any
	isLogged bool
}

// placeOf returns nil for any other expression.
func (f *function) placeOf(expression ast.Expr) (found *place) {
	switch node := expression.(type) {
	case *ast.SelectorExpr:
		found = f.fieldOf(node)
	case *ast.IndexExpr:
		found = f.itemOf(node)
	case *ast.StarExpr:
		found = &place{logger: "Cell", holder: node.X, key: throughPointer, isLogged: true}
		found.site = site{Path: path(node), Place: "field", Key: throughPointer}
	}
	if found != nil {
		found.isLogged = found.isLogged && f.isRepeatable(expression)
	}
	return found
}

func (f *function) fieldOf(node *ast.SelectorExpr) *place {
	selection := f.Info.Selections[node]
	if selection == nil || selection.Kind() != types.FieldVal {
		return nil
	}
	found := &place{logger: "Field", holder: node.X, key: node.Sel.Name, isLogged: f.Info.Types[node].Addressable()}
	found.site = site{Path: path(node), Place: "field", Key: node.Sel.Name}
	holder, kind := path(node.X), selection.Recv()
	for _, index := range selection.Index()[:len(selection.Index())-1] {
		inner := kind
		if pointer, ok := kind.Underlying().(*types.Pointer); ok {
			inner = pointer.Elem()
		}
		field := inner.Underlying().(*types.Struct).Field(index)
		if !field.Exported() && field.Pkg() != f.Types {
			break
		}
		holder, kind = holder+"."+field.Name(), field.Type()
		found.embedded = append(found.embedded, field.Name())
	}
	switch root, _ := rootOf(f.Info, node.X); {
	case is[*types.Pointer](kind):
		found.arguments = holder + ", "
	case !f.Info.Types[node.X].Addressable() && isAggregate(selection.Recv()),
		root != nil && isAggregate(root.Type()) && isAggregate(selection.Recv()) && f.cellKey(root) == "" && !f.variables[root].isChanged:
		// What was once written at this address was written to another struct.
		found.arguments = "nil, "
	default:
		found.arguments = "&" + holder + ", "
	}
	return found
}

func (f *function) itemOf(node *ast.IndexExpr) *place {
	container := f.Info.TypeOf(node.X)
	if container == nil || is[*types.Signature](container) || is[*types.Basic](container) {
		return nil
	}
	found := &place{logger: "Item", holder: node.X, index: node.Index, key: f.keyOf(node.Index), isLogged: true}
	found.site = site{Path: path(node.X), Place: "item"}
	key := path(node.Index)
	// As an `any`, a constant would be an int, which may be too small.
	if given := f.Info.Types[node.Index].Value; given != nil && given.Kind() == constant.Int {
		if _, fits := constant.Int64Val(given); !fits {
			key = "uint64(" + key + ")"
		}
	}
	found.arguments = fmt.Sprintf("%s, %s, ", path(node.X), key)
	if isAddressable := f.Info.Types[node].Addressable(); is[*types.Array](container) {
		found.arguments, found.isLogged = "&"+found.arguments, isAddressable
	} else if !isAddressable {
		found.logger = "Entry"
	}
	return found
}

// keyOf is a constant key as its preview has it, or nil.
func (f *function) keyOf(key ast.Expr) any {
	value := f.Info.Types[key].Value
	if value == nil {
		return nil
	}
	return value.ExactString()
}

// holderOf rewrites the expression that has a place, and returns its source and that of its index.
func (f *function) holderOf(found *place, effect token.Pos) (holder, index source) {
	holder = f.operand(found.holder, effect)
	for _, name := range found.embedded {
		holder = part(name, holder)
	}
	if found.index != nil {
		index = f.value(found.index, effect)
	}
	return holder, index
}

func (f *function) read(node ast.Expr, found *place, effect token.Pos) source {
	before := f.insert(node.Pos(), "")
	holder, index := f.holderOf(found, effect)
	f.used = append(f.used, index)
	if found.logger == "Cell" && isAggregate(f.Info.TypeOf(node)) {
		return holder
	}
	if !found.isLogged || node.End() <= effect {
		return part(found.key, holder)
	}
	found.Kind, found.Of = "read", holder
	number := f.add(&found.site)
	before.text = fmt.Sprintf("%s.%s(%s, %d, %s", recorder, found.logger, frame, number, found.arguments)
	if found.logger == "Entry" {
		f.insert(node.End(), ")")
	} else {
		// Through its address, it stays something that can be assigned to or have its methods called.
		before.text = "(*" + before.text + "&"
		f.insert(node.End(), "))")
	}
	return source{"read", number}
}

// log returns a call that evaluates a place again, and logs it.
func (f *function) log(node ast.Expr, found *place, kind string, holder, value source) string {
	described, address := found.site, "&"
	described.Kind, described.Of, described.Source = kind, holder, value
	if found.logger == "Entry" {
		address = ""
	}
	return fmt.Sprintf("%s.%s(%d, %s%s%s)", frame, found.logger, f.add(&described), found.arguments, address, path(node))
}

// unlogged is the source of an expression that is left as it is.
func (f *function) unlogged(expression ast.Expr) source {
	expression = ast.Unparen(expression)
	if variable := variableOf(f.Info, expression); variable != nil && f.cellKey(variable) == "" {
		return source{"variable", variable.Name()}
	}
	if found := f.placeOf(expression); found != nil {
		return part(found.key, f.unlogged(found.holder))
	}
	return computed()
}

func (f *function) literal(node *ast.CompositeLit, effect token.Pos) source {
	const mostKeys = 200
	kind := f.Info.TypeOf(node)
	if pointer, ok := kind.Underlying().(*types.Pointer); ok {
		kind = pointer.Elem()
	}
	fields, _ := kind.Underlying().(*types.Struct)
	known, unknown, position := map[string]source{}, []source{}, int64(0)
	for index, element := range node.Elts {
		var key any = fmt.Sprint(position)
		if pair, ok := element.(*ast.KeyValueExpr); ok && fields != nil {
			key, element = lastName(pair.Key), pair.Value
		} else if ok {
			f.used = append(f.used, f.value(pair.Key, effect))
			key, element = f.keyOf(pair.Key), pair.Value
			if given := f.Info.Types[pair.Key].Value; given != nil && given.Kind() == constant.Int {
				position, _ = constant.Int64Val(given)
			}
		} else if fields != nil {
			key = fields.Field(index).Name()
		}
		position++
		if value := f.value(element, effect); key != nil && index < mostKeys {
			known[key.(string)] = value
		} else {
			unknown = append(unknown, value)
		}
	}
	if rest := either(unknown...); len(rest) > 1 {
		known["*"] = rest
	}
	return source{"new", known}
}
