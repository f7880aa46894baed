package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"recorder/rewrite"
)

// unit is a package to rewrite.
type unit struct {
	*listed
	// Where the cache has its replacements.
	entry string
	// Each file's replacement, by its path.
	files map[string]string
	// Why a file is not recorded, by its path.
	skipped map[string]string
}

// rewrite writes the replacements of the unit's files.
func (o *overlay) rewrite(u *unit) {
	checked := &rewrite.Package{Files: token.NewFileSet(), InWorkspace: o.scope.owns(u.listed)}
	var files []*ast.File
	var paths []string
	for _, name := range slices.Concat(u.GoFiles, u.CgoFiles) {
		path := filepath.Join(u.Dir, name)
		if syntax, err := parser.ParseFile(checked.Files, path, o.read(path), parser.ParseComments|parser.SkipObjectResolution); err == nil {
			files, paths = append(files, syntax), append(paths, path)
		}
		if slices.Contains(u.CgoFiles, name) {
			u.skipped[path] = "it uses cgo"
		}
	}
	o.checkTypes(u, checked, files)
	for index, path := range paths {
		var text []byte
		if u.skipped[path] == "" {
			text, u.skipped[path] = attempt(checked, files[index], o.read(path))
		}
		if why := u.skipped[path]; why != "" {
			note := fmt.Sprintf("%s is not recorded: %s", strings.TrimPrefix(path, o.scope.workspace+"/"), why)
			text = rewrite.WithNote(checked, files[index], o.read(path), note)
		}
		u.files[path] = o.store(text)
	}
}

func attempt(checked *rewrite.Package, syntax *ast.File, source []byte) (text []byte, problem string) {
	defer func() {
		if reason := recover(); reason != nil {
			problem = fmt.Sprint("it could not be rewritten: ", reason)
		}
	}()
	return rewrite.File(checked, syntax, source), ""
}

func (o *overlay) checkTypes(u *unit, into *rewrite.Package, files []*ast.File) {
	settings := types.Config{
		Importer: importer.ForCompiler(into.Files, "gc", func(path string) (io.ReadCloser, error) {
			return os.Open(o.exports[cmp.Or(u.ImportMap[path], path)])
		}),
		FakeImportC: true,
		// The package has compiled, so an error is about C. What is known of the rest is still of use.
		Error: func(error) {},
	}
	if u.Module != nil {
		into.Module, settings.GoVersion = u.Module.Path, "go"+cmp.Or(u.Module.GoVersion, "1.16")
	}
	into.Info = &types.Info{
		Types:        map[ast.Expr]types.TypeAndValue{},
		Defs:         map[*ast.Ident]types.Object{},
		Uses:         map[*ast.Ident]types.Object{},
		Implicits:    map[ast.Node]types.Object{},
		Selections:   map[*ast.SelectorExpr]*types.Selection{},
		FileVersions: map[*ast.File]string{},
	}
	into.Types, _ = settings.Check(u.path(), into.Files, files, into.Info)
}

// retreat gives up the files that the compiler names, or else the whole package.
func (o *overlay) retreat(u *unit, report string) {
	isPlaced := false
	for line := range strings.Lines(report) {
		name, message, _ := strings.Cut(strings.TrimSpace(line), ".go:")
		_, message, _ = strings.Cut(message, " ")
		if path := filepath.Join(u.Dir, filepath.Base(name)+".go"); u.files[path] != "" && u.skipped[path] == "" {
			u.skipped[path], isPlaced = "it does not compile when rewritten: "+message, true
		}
	}
	for path := range u.files {
		if !isPlaced && u.skipped[path] == "" {
			u.skipped[path] = "its package does not compile when rewritten"
		}
	}
	o.rewrite(u)
}

func (o *overlay) hookTesting(folder string) {
	path, files := filepath.Join(folder, "testing.go"), token.NewFileSet()
	syntax := must(parser.ParseFile(files, path, nil, parser.SkipObjectResolution))
	o.fixed[path] = o.store(rewrite.Testing(&rewrite.Package{Files: files}, syntax, o.read(path)))
}
