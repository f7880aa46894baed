// Runs a program under a Delve of its own, and exits as it does. The go command starts it, by -exec.
// It relays DAP between Delve and the broker, which knows neither the program nor its arguments.
//
//	under_delve BINARY [ARGUMENT]...
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/textproto"
	"os"
	"os/exec"
	"strconv"
)

type message = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// relay copies messages until either side ends. see may change one, and says whether it did.
func relay(from, to net.Conn, see func(message) bool) {
	defer to.Close()
	reader := textproto.NewReader(bufio.NewReader(from))
	for {
		header, err := reader.ReadMIMEHeader()
		if err != nil {
			return
		}
		body := make([]byte, must(strconv.Atoi(header.Get("Content-Length"))))
		var parsed message
		if _, err := io.ReadFull(reader.R, body); err != nil || json.Unmarshal(body, &parsed) != nil {
			return
		}
		if see(parsed) {
			body = must(json.Marshal(parsed))
		}
		fmt.Fprintf(to, "Content-Length: %d\r\n\r\n%s", len(body), body)
	}
}

func main() {
	path := fmt.Sprintf("%s.%d", os.Getenv("DEBUG_BROKER_SOCKET"), os.Getpid())
	listener := must(net.Listen("unix", path))
	command := exec.Command("/opt/debug-adapter/dlv", "dap", "--check-go-version=false", "--client-addr=unix:"+path)
	command.Env = append([]string{"USER=debug"}, os.Environ()...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	must(0, command.Start())
	delve, broker := must(listener.Accept()), must(net.Dial("unix", os.Getenv("DEBUG_BROKER_SOCKET")))
	listener.Close()

	go relay(broker, delve, func(request message) bool {
		arguments, _ := request["arguments"].(message)
		if request["command"] == "launch" {
			arguments["program"], arguments["args"], arguments["cwd"] = os.Args[1], os.Args[2:], must(os.Getwd())
		}
		return request["command"] == "launch"
	})
	status := 1
	relay(delve, broker, func(event message) bool {
		if event["event"] == "exited" {
			status = int(event["body"].(message)["exitCode"].(float64))
		}
		return false
	})
	command.Wait()
	if status < 0 {
		status = 128 - status
	}
	os.Exit(status)
}
