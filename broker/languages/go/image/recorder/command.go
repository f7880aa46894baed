package main

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
)

var (
	buildSwitches = strings.Fields("asan msan race trimpath")
	buildOptions  = strings.Fields("asmflags gcflags mod modfile overlay pgo tags")
	otherSwitches = strings.Fields("a artifacts benchmem buildvcs c cover failfast fullpath json linkshared modcacherw n short v work x")
)

// command is a go command, and what in it decides which packages are built and how.
type command struct {
	tool, verb      string
	arguments       []string
	flags, patterns []string
	// Where in `arguments` a flag overrides all of `flags`.
	flagsEnd int
	// The values of -overlay and -modfile.
	overlay, modfile string
}

func parseCommand(tool, verb string, arguments []string) *command {
	c := &command{tool: tool, verb: verb, arguments: arguments}
	for at := 0; at < len(arguments) && arguments[at] != "-args" && arguments[at] != "--"; at++ {
		word := arguments[at]
		if verb == "run" && len(c.patterns) > 0 && !(strings.HasSuffix(c.patterns[0], ".go") && strings.HasSuffix(word, ".go")) {
			break
		}
		if !strings.HasPrefix(word, "-") {
			c.patterns = append(c.patterns, word)
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
		isSwitch := slices.Contains(buildSwitches, name) || slices.Contains(otherSwitches, strings.TrimPrefix(name, "test."))
		if !hasValue && !isSwitch && at+1 < len(arguments) && (slices.Contains(buildOptions, name) || !strings.HasPrefix(arguments[at+1], "-")) {
			at++
			value = arguments[at]
			word += "=" + value
		}
		if slices.Contains(buildSwitches, name) || slices.Contains(buildOptions, name) {
			c.flags, c.flagsEnd = append(c.flags, word), at+1
		}
		switch name {
		case "overlay":
			c.overlay = value
		case "modfile":
			c.modfile = value
		}
	}
	return c
}

func (c *command) with(flags []string) []string {
	if c.verb == "test" {
		flags = append(flags, "-vet=off")
	}
	return slices.Insert(slices.Clone(c.arguments), c.flagsEnd, flags...)
}

// listed is a package, as `go list` describes it.
type listed struct {
	ImportPath, Name, Dir string
	Export, BuildID       string
	Standard              bool
	GoFiles, CgoFiles     []string
	ImportMap             map[string]string
	Module                *module
	Error                 *struct{ Err string }
}

type module struct {
	Path, Version, Dir, GoMod, GoVersion string
}

// path leaves out which test the package is built for.
func (p *listed) path() string {
	path, _, _ := strings.Cut(p.ImportPath, " ")
	return path
}

// list compiles the packages and all that they import. One that does not compile has no Export.
func (c *command) list(flags ...string) (packages []*listed, err error) {
	arguments := []string{"list", "-e", "-deps", "-export",
		"-json=ImportPath,Name,Dir,Export,BuildID,Standard,GoFiles,CgoFiles,ImportMap,Module,Error"}
	if c.verb == "test" {
		arguments = append(arguments, "-test")
	}
	output, err := exec.Command(c.tool, slices.Concat(arguments, c.flags, flags, c.patterns)...).Output()
	for decoder := json.NewDecoder(bytes.NewReader(output)); err == nil && decoder.More(); {
		packages = append(packages, &listed{})
		err = decoder.Decode(packages[len(packages)-1])
	}
	return packages, err
}

type environment struct{ GOROOT, GOMODCACHE, GOMOD, GOWORK string }

func (c *command) environment() (found environment) {
	output := must(exec.Command(c.tool, "env", "-json", "GOROOT", "GOMODCACHE", "GOMOD", "GOWORK").Output())
	check(json.Unmarshal(output, &found))
	return found
}
