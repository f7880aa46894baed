// Runs `go build`, `go run` or `go test` with an overlay in which the program records itself.
// Sources are rewritten whatever is to be recorded of them, so one build serves most recordings.
//
//	record GO VERB [ARGUMENT]...
//
// DEBUG_RECORD has the workspace's path and then the words of `record`, one on each line.
package main

import (
	"log"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("the recorder: ")
	given := strings.Split(os.Getenv("DEBUG_RECORD"), "\n")
	command := parseCommand(must(exec.LookPath(os.Args[1])), os.Args[2], os.Args[3:])
	arguments := command.arguments
	// If the packages cannot be listed, the command says why in its own words.
	if packages, err := command.list(); err == nil {
		arguments = command.with(newOverlay(command, scope{given[0], given[1:]}).prepare(packages))
	}
	check(syscall.Exec(command.tool, append([]string{"go", command.verb}, arguments...), os.Environ()))
}
