// Package inprogram is the part of the recorder that rewritten code calls. See docs/recorders.md.
//
// It is compiled with the program, by the project's version of Go, and never with the race detector.
// Nothing that it is given escapes, so the program allocates and frees as it does unrecorded.
package inprogram

import (
	"encoding/json"
	"strings"
	"unsafe"
)

// Header describes a function. Enter is given it as a line of JSON, and then the function's other sites.
type Header struct {
	Name, File             string
	Package, Path, Module  string
	Line, End              int
	Arguments, Sites       int
	InWorkspace, IsAHelper bool
}

// Every function's sites begin with these. Those of its arguments come next.
const (
	functionSite = iota
	raiseSite
	unwindSite
	failSite
	endSite
	FixedSites
)

type function struct {
	Header
	sites string
	// The words of `record` that chose it, and how they did.
	words                     []string
	isChosen, isNamed, inPath bool
	// The number of its first site, or 0 until it has been described.
	first uint32
	// How often each site has run.
	runs []uint32
}

var functions = map[*byte]*function{}

func functionFor(description string) *function {
	found := functions[unsafe.StringData(description)]
	if found == nil {
		header, sites, _ := strings.Cut(description, "\n")
		found = &function{sites: sites}
		_ = json.Unmarshal([]byte(header), &found.Header)
		found.choose()
		functions[unsafe.StringData(description)] = found
	}
	return found
}

func (f *function) choose() {
	if options.Workspace && f.InWorkspace {
		f.words = append(f.words, "*")
	}
	for word, path := range options.Paths {
		if strings.HasPrefix(f.File+"/", strings.TrimSuffix(path, "/")+"/") {
			f.words, f.inPath = append(f.words, word), true
		}
	}
	for _, word := range options.Names {
		if NamesPackage(word, f.Package, f.Path, f.Module) {
			f.words = append(f.words, word)
		} else if f.isCalled(word) {
			f.words, f.isNamed = append(f.words, word), true
		}
	}
	f.isChosen = len(f.words) > 0
}

// NamesPackage says whether a word is a package's name, or the end of its path or of its module's.
func NamesPackage(word, name, path, module string) bool {
	if at := strings.LastIndex(module, "/v"); at > 0 && !strings.HasSuffix(module, word) {
		if strings.Trim(module[at+2:], "0123456789") == "" {
			module = module[:at]
		}
	}
	return word == name || strings.HasSuffix("/"+path, "/"+word) || strings.HasSuffix("/"+module, "/"+word)
}

// isCalled takes `Total`, `Cart.Total`, `(*Cart).Total`, `shop.Cart.Total`, or `Cart` for all its methods.
func (f *function) isCalled(word string) bool {
	word = strings.NewReplacer("(", "", ")", "", "*", "").Replace(word)
	for _, qualifier := range []string{f.Path, f.Package} {
		if strings.HasPrefix(qualifier+"."+f.Name+".", word+".") && len(word) > len(qualifier) {
			return true
		}
	}
	return strings.Contains("."+f.Name+".", "."+word+".")
}

func (f *function) describe() {
	head, _ := json.Marshal(map[string]any{
		"kind": "function", "name": f.Name, "file": f.File, "line": f.Line, "words": f.words,
	})
	const fixed = `,{"kind":"raise"},{"kind":"unwind"},{"kind":"fail"},{"kind":"return"}`
	f.first, f.runs = describe(string(head)+fixed+f.sites, f.Sites), make([]uint32, f.Sites)
}
