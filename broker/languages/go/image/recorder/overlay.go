package main

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"recorder/rewrite"
)

//go:embed inprogram
var inprogramFiles embed.FS

// The compiler reports ten errors at most, and none in a package whose imports have failed.
const mostAttempts = 8

type overlay struct {
	environment
	command *command
	scope   scope
	cache   string
	// The compiled form of each package, by its import path.
	exports map[string]string
	// The replacements that the command came with, and those that are not a unit's.
	given, fixed map[string]string
	// The folder that stands for each of the module cache's.
	links map[string]string
	units map[string]*unit
}

type overlayFile struct{ Replace map[string]string }

func newOverlay(c *command, s scope) *overlay {
	o := &overlay{
		environment: c.environment(), command: c, scope: s,
		cache:   filepath.Join(os.Getenv("HOME"), ".cache", "go-recorder"),
		exports: map[string]string{}, given: map[string]string{}, fixed: map[string]string{},
		links: map[string]string{}, units: map[string]*unit{},
	}
	check(os.MkdirAll(o.cache, 0o755))
	if c.overlay != "" {
		var given overlayFile
		check(json.Unmarshal(must(os.ReadFile(c.overlay)), &given))
		for path, replacement := range given.Replace {
			o.given[must(filepath.Abs(path))] = replacement
		}
	}
	return o
}

// prepare returns the flags that make the command build a program that records itself.
func (o *overlay) prepare(packages []*listed) []string {
	o.linkToolchain()
	for _, entry := range must(inprogramFiles.ReadDir("inprogram")) {
		text := must(inprogramFiles.ReadFile("inprogram/" + entry.Name()))
		o.fixed[filepath.Join(o.GOROOT, "src", rewrite.RuntimePath, entry.Name())] = o.store(text)
	}
	for _, p := range packages {
		o.exports[p.ImportPath] = p.Export
		if p.ImportPath == "testing" {
			o.hookTesting(filepath.Join(o.GOROOT, "src", "testing"))
		}
	}
	fresh := o.loadUnits(packages)
	o.linkModules()
	if len(fresh) == 0 {
		return o.flags()
	}
	o.rewriteAll(fresh)
	if problem := o.compile(); problem != "" {
		log.Printf("the program is not recorded: %s", problem)
		return nil
	}
	for _, u := range o.units {
		writeWhole(u.entry, must(json.Marshal(u.files)))
	}
	return o.flags()
}

// loadUnits returns those that the cache lacks. A build ID covers a package's sources and its imports'.
func (o *overlay) loadUnits(packages []*listed) (fresh []*unit) {
	self := must(os.Stat(must(os.Executable())))
	for _, p := range packages {
		if !o.scope.has(p) {
			continue
		}
		key := fmt.Appendln(nil, self.Size(), self.ModTime().Unix(), p.BuildID, p.Dir, o.scope.owns(p))
		u := &unit{p, o.pathFor(key), map[string]string{}, map[string]string{}}
		o.units[p.ImportPath] = u
		if saved, err := os.ReadFile(u.entry); err != nil || json.Unmarshal(saved, &u.files) != nil {
			fresh = append(fresh, u)
		}
	}
	return fresh
}

func (o *overlay) rewriteAll(units []*unit) {
	var group sync.WaitGroup
	turns := make(chan struct{}, runtime.NumCPU())
	for _, u := range units {
		turns <- struct{}{}
		group.Go(func() {
			o.rewrite(u)
			<-turns
		})
	}
	group.Wait()
}

// compile gives up files until all that compiled as it was compiles again. It says why if that fails.
func (o *overlay) compile() (problem string) {
	for range mostAttempts {
		packages, err := o.command.list(o.flags()...)
		if err != nil {
			return err.Error()
		}
		problem = ""
		for _, p := range packages {
			if export, isKnown := o.exports[p.ImportPath]; p.Error == nil || isKnown && export == "" {
				continue
			}
			if problem = p.Error.Err; o.units[p.ImportPath] == nil {
				return problem
			}
			// A package and the form of it that has its tests share their files.
			for _, u := range o.units {
				if u.path() == p.path() {
					o.retreat(u, problem)
				}
			}
		}
		if problem == "" {
			break
		}
	}
	return problem
}

func (o *overlay) flags() []string {
	replaced := maps.Clone(o.given)
	maps.Copy(replaced, o.fixed)
	// In this order, the form of a package that has its tests comes last, in every run.
	for _, name := range slices.Sorted(maps.Keys(o.units)) {
		u := o.units[name]
		for path, replacement := range u.files {
			if u.Module != nil && o.links[u.Module.Dir] != "" {
				path = o.links[u.Module.Dir] + strings.TrimPrefix(path, u.Module.Dir)
			}
			replaced[path] = replacement
		}
	}
	return []string{
		"-overlay=" + o.store(must(json.Marshal(overlayFile{replaced}))),
		// The recorder itself is optimised, and may do with pointers what -race would refuse.
		"-gcflags=" + rewrite.RuntimePath + "=-d=checkptr=0",
	}
}

func (o *overlay) read(path string) []byte { return must(os.ReadFile(cmp.Or(o.given[path], path))) }

func (o *overlay) pathFor(key []byte) string {
	digest := sha256.Sum256(key)
	return filepath.Join(o.cache, fmt.Sprintf("%x", digest[:16]))
}

// store returns the path of a file with that text. cgo takes no other ending.
func (o *overlay) store(text []byte) string {
	path := o.pathFor(text) + ".go"
	if _, err := os.Stat(path); err != nil {
		writeWhole(path, text)
	}
	return path
}

// writeWhole lets no other go command see a part of the file.
func writeWhole(path string, text []byte) {
	file := must(os.CreateTemp(filepath.Dir(path), ""))
	must(file.Write(text))
	check(file.Close())
	check(os.Rename(file.Name(), path))
}
