// Runs test binaries one after another, each in its package's folder, as children that Delve follows.
// A shell will not do: Delve sees only children that are started with vfork.
//
//	in_turn FOLDER BINARY [FOLDER BINARY]... -- [ARGUMENT]...
package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
)

func main() {
	end, status := slices.Index(os.Args, "--"), 0
	for pair := range slices.Chunk(os.Args[1:end], 2) {
		test := exec.Command(pair[1], os.Args[end+1:]...)
		test.Dir, test.Stdin, test.Stdout, test.Stderr = pair[0], os.Stdin, os.Stdout, os.Stderr
		if err := test.Run(); err != nil {
			fmt.Printf("FAIL\t%s\t%v\n", pair[0], err)
			status = 1
		} else {
			fmt.Printf("ok\t%s\n", pair[0])
		}
	}
	os.Exit(status)
}
