package main

import (
	"path/filepath"
	"slices"
	"strings"

	"recorder/inprogram"
)

// scope says which packages to rewrite. Package inprogram chooses among their functions.
type scope struct {
	workspace string
	words     []string
}

func isWithin(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }

func (s scope) owns(p *listed) bool {
	return isWithin(p.Dir, s.workspace) && !strings.Contains(p.Dir[len(s.workspace):]+"/", "/vendor/")
}

func (s scope) has(p *listed) bool {
	isTestMain := p.Name == "main" && strings.HasSuffix(p.ImportPath, ".test")
	if p.Standard || p.Export == "" || isTestMain {
		return false
	}
	return s.owns(p) || slices.ContainsFunc(s.words, func(word string) bool { return s.names(word, p) })
}

// names says whether a word is a dependency, a function of it, or one of its files or folders.
func (s scope) names(word string, p *listed) bool {
	path := word
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.workspace, word)
	}
	if isWithin(p.Dir, path) || strings.HasSuffix(path, ".go") && filepath.Dir(path) == p.Dir {
		return true
	}
	return p.Module != nil && inprogram.NamesPackage(word, p.Name, p.path(), p.Module.Path) ||
		strings.HasPrefix(word, p.Name+".") || strings.HasPrefix(word, p.path()+".")
}
