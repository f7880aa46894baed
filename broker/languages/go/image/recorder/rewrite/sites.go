package rewrite

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"recorder/inprogram"
)

// docs/recorders.md describes sites and sources.

type source = []any

type site struct {
	Kind      string   `json:"kind"`
	Line      int      `json:"line,omitempty"`
	Within    int      `json:"within,omitempty"`
	Name      string   `json:"name,omitempty"`
	Path      string   `json:"path,omitempty"`
	Place     string   `json:"place,omitempty"`
	Key       string   `json:"key,omitempty"`
	Position  any      `json:"position,omitempty"`
	Rest      any      `json:"rest,omitempty"`
	New       bool     `json:"new,omitempty"`
	Source    source   `json:"source,omitempty"`
	Of        source   `json:"of,omitempty"`
	Receiver  source   `json:"receiver,omitempty"`
	Arguments []source `json:"arguments,omitempty"`
}

// add returns the site's index.
func (f *function) add(added *site) int {
	f.sites = append(f.sites, added)
	return inprogram.FixedSites + len(f.sites) - 1
}

func combined(kind string, parts ...source) source {
	result := source{kind}
	for _, part := range parts {
		if len(part) > 1 {
			result = append(result, part)
		}
	}
	return result
}

func computed(parts ...source) source { return combined("computed", parts...) }

func either(parts ...source) source { return combined("either", parts...) }

// part takes nil for some item.
func part(key any, whole source) source { return source{"part", key, whole} }

func items(whole source) source { return source{"items", whole} }

// sameOrCopy is for a struct or a slice, which may have the identity of its source, or only its contents.
func sameOrCopy(whole source) source { return either(items(whole), whole) }

func path(expression ast.Expr) string { return types.ExprString(expression) }

// varying says why a function's result is different in each run, if it is.
func varying(called *types.Func) string {
	name, isMethod := called.Name(), called.Signature().Recv() != nil
	isAmong := func(names string) bool { return slices.Contains(strings.Fields(names), name) }
	switch from := called.Pkg().Path(); {
	case from == "time" && !isMethod && isAmong("Now Since Until"):
		return "the clock"
	case from == "crypto/rand", strings.HasPrefix(from, "math/rand") && !isMethod && !strings.HasPrefix(name, "New"),
		from == "hash/maphash" && name == "MakeSeed", from == "github.com/google/uuid" && isAmong("New NewString NewRandom"):
		return "chance"
	case from == "os" && isAmong("Getpid Getppid Hostname"):
		return "the process"
	case isAmong("TempDir TempFile MkdirTemp CreateTemp") && (from == "os" || from == "testing" || from == "io/ioutil"):
		return "a temporary name"
	case from == "reflect" && isAmong("Pointer UnsafeAddr"):
		return "an address"
	}
	return ""
}

// changesFirstArgument says whether a function of the standard library changes a container in place.
func changesFirstArgument(called *types.Func) bool {
	name := called.Name()
	switch called.Pkg().Path() {
	case "sort":
		return slices.Contains(strings.Fields("Ints Strings Float64s Slice SliceStable Sort Stable"), name)
	case "slices":
		return name == "Reverse" || strings.HasPrefix(name, "Sort") && !strings.HasPrefix(name, "Sorted")
	case "maps":
		return name == "Copy" || name == "DeleteFunc" || name == "Insert"
	}
	return false
}

func (f *function) nextSite() int { return inprogram.FixedSites + len(f.sites) }
