// Package rewrite adds calls of package inprogram to Go source. It only inserts text, and never a line.
package rewrite

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"go/version"
	"hash/crc32"
	"slices"
	"strings"
)

// RuntimePath is the import path that package inprogram is given. Within the standard library, any module
// can import it. Assembly needs a folder that exists, and this one has no package unless -asan is given.
// The race detector also leaves it alone.
const RuntimePath = "runtime/asan"

// The driver hides variables that have this prefix.
const (
	recorder = "_dbr_"
	frame    = recorder + "f"
)

// Package is a package whose types have been checked.
type Package struct {
	Files       *token.FileSet
	Types       *types.Package
	Info        *types.Info
	Module      string
	InWorkspace bool
}

type edit struct {
	start, end int
	text       string
}

type file struct {
	*Package
	syntax    *ast.File
	positions *token.File
	source    []byte
	variables map[*types.Var]usage
	edits     []*edit
	// The declarations that go after the last line.
	trailer strings.Builder
	count   int
}

func newFile(of *Package, syntax *ast.File, source []byte) *file {
	f := &file{Package: of, syntax: syntax, positions: of.Files.File(syntax.Package), source: source}
	f.insert(syntax.Name.End(), "; import %s %q", recorder, RuntimePath)
	fmt.Fprintf(&f.trailer, "\nvar _ %s.Bool\n", recorder)
	return f
}

// File returns the source with all its functions recorded.
func File(of *Package, syntax *ast.File, source []byte) []byte {
	f := newFile(of, syntax, source)
	f.variables = survey(of.Info, syntax)
	for _, declaration := range syntax.Decls {
		if declared, ok := declaration.(*ast.FuncDecl); !ok {
			f.closures(declaration, "")
		} else if declared.Body != nil && !isRestricted(declared) {
			f.function(declaredName(declared), declared.Recv, declared.Type, declared.Body)
		}
	}
	return f.result(f.allowGenerics())
}

// WithNote returns the source as it is, but for a note that says why.
func WithNote(of *Package, syntax *ast.File, source []byte, note string) []byte {
	f := newFile(of, syntax, source)
	fmt.Fprintf(&f.trailer, "func init() { %s.Note(%q) }\n", recorder, note)
	return f.result("")
}

// Testing returns testing.go with failures reported. A T that a test has made for itself has no parent.
func Testing(of *Package, syntax *ast.File, source []byte) []byte {
	f := newFile(of, syntax, source)
	for _, declaration := range syntax.Decls {
		if declared, ok := declaration.(*ast.FuncDecl); ok && declaredName(declared) == "common.log" {
			f.insert(declared.Body.Lbrace+1, "%s.Logged(%s);", recorder, declared.Type.Params.List[0].Names[0])
		} else if ok && declaredName(declared) == "common.Fail" {
			f.insert(declared.Body.Lbrace+1, "if %s.parent != nil { %s.Failed() };", declared.Recv.List[0].Names[0], recorder)
		}
	}
	return f.result("")
}

// isRestricted says whether a directive forbids what the recorder's calls do.
func isRestricted(declared *ast.FuncDecl) bool {
	return declared.Doc != nil && slices.ContainsFunc(declared.Doc.List, func(comment *ast.Comment) bool {
		return slices.Contains([]string{"//go:nosplit", "//go:norace", "//go:uintptrescapes"}, comment.Text)
	})
}

// allowGenerics returns a constraint that raises an old file's language version, to the last at which
// loops share their variables. The file's own constraint is known to hold.
func (f *file) allowGenerics() string {
	if own := f.Info.FileVersions[f.syntax]; own == "" || version.Compare(own, "go1.18") >= 0 {
		return ""
	}
	for _, group := range f.syntax.Comments {
		for _, comment := range group.List {
			if comment.Pos() < f.syntax.Package && strings.HasPrefix(comment.Text, "//go:build") {
				f.replace(comment, "//")
			}
		}
	}
	return "//go:build go1.21\n\n"
}

// insert adds text after any that was inserted there before. The text can be changed until `result`.
func (f *file) insert(at token.Pos, format string, arguments ...any) *edit {
	offset := f.positions.Offset(at)
	added := &edit{offset, offset, fmt.Sprintf(format, arguments...)}
	f.edits = append(f.edits, added)
	return added
}

func (f *file) replace(node ast.Node, text string) {
	f.insert(node.Pos(), "%s", text).end = f.positions.Offset(node.End())
}

// constant declares a string, and returns its name. A variable would change the order of initialisation.
func (f *file) constant(text string) string {
	f.count++
	name := fmt.Sprintf("%s%x_%d", recorder, crc32.ChecksumIEEE([]byte(f.positions.Name())), f.count)
	fmt.Fprintf(&f.trailer, "const %s = %q\n", name, text)
	return name
}

func (f *file) line(at token.Pos) int { return f.positions.PositionFor(at, false).Line }

func (f *file) result(constraint string) []byte {
	slices.SortStableFunc(f.edits, func(a, b *edit) int { return cmp.Compare(a.start, b.start) })
	// The compiler may be given the file under another path.
	result := fmt.Appendf(nil, "%s//line %s:1:1\n", constraint, f.positions.Name())
	done := len(f.source) - len(strings.TrimPrefix(string(f.source), "\uFEFF"))
	for _, change := range f.edits {
		result = append(append(result, f.source[done:max(done, change.start)]...), change.text...)
		done = max(done, change.end)
	}
	return append(append(result, f.source[done:]...), f.trailer.String()...)
}
