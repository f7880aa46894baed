package main

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// Go refuses to overlay a path within the module cache, so those folders are reached through links.

func (o *overlay) link(folder string) string {
	path := o.pathFor([]byte(folder))
	if err := os.Symlink(folder, path); !errors.Is(err, fs.ErrExist) {
		check(err)
	}
	return path
}

// linkToolchain is for a Go that was fetched because go.mod asks for it.
func (o *overlay) linkToolchain() {
	if isWithin(o.GOROOT, o.GOMODCACHE) {
		o.GOROOT = o.link(o.GOROOT)
		o.command.tool = filepath.Join(o.GOROOT, "bin", "go")
		check(os.Setenv("GOROOT", o.GOROOT))
		check(os.Setenv("GOTOOLCHAIN", "local"))
	}
}

// linkModules replaces each rewritten module with its link, in an overlay of go.work or go.mod.
func (o *overlay) linkModules() {
	var edits []string
	for _, u := range o.units {
		if m := u.Module; m != nil && isWithin(m.Dir, o.GOMODCACHE) && o.links[m.Dir] == "" {
			o.links[m.Dir] = o.link(m.Dir)
			// An old module has no go.mod among its files.
			o.fixed[filepath.Join(o.links[m.Dir], "go.mod")] = m.GoMod
			edits = append(edits, "-replace="+m.Path+"@"+m.Version+"="+o.links[m.Dir])
		}
	}
	if len(edits) == 0 {
		return
	}
	verb, manifest := "mod", must(filepath.Abs(cmp.Or(o.command.modfile, o.GOMOD)))
	if o.GOWORK != "" && o.GOWORK != "off" {
		verb, manifest = "work", o.GOWORK
	}
	arguments := append(append([]string{verb, "edit", "-print"}, edits...), manifest)
	o.fixed[manifest] = o.store(must(exec.Command(o.command.tool, arguments...).Output()))
}
