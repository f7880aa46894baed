package inprogram

import (
	"reflect"
	"runtime"
	"strings"
	"unsafe"
)

// g is the beginning of the runtime's record of a goroutine.
type g struct {
	low, high uintptr // its stack
	_, _      uintptr
	panicking *[3]unsafe.Pointer
}

func current() *g

// steady is an address that stays the same when the stack is moved.
func (r *g) steady(address uintptr) uint64 {
	if r.low <= address && address <= r.high {
		return uint64(uintptr(unsafe.Pointer(r)))<<24 ^ uint64(r.high-address)
	}
	return uint64(address)
}

// panicMark tells one panic or Goexit in progress from another. It is 0 if there is none.
func (r *g) panicMark() uint64 { return r.steady(uintptr(unsafe.Pointer(r.panicking))) }

// panicValue does not recover, which would change how the panic is reported. It is nil for Goexit.
func (r *g) panicValue() any { return *(*any)(unsafe.Pointer(&r.panicking[panicValueAt])) }

// Which word of a panic's record has its value depends on the version of Go.
var panicValueAt = func() (at int) {
	var probe any = "probe"
	defer func() {
		if current().panicking[0] != (*boxed)(unsafe.Pointer(&probe)).kind {
			at = 1
		}
		_ = recover()
	}()
	panic(probe)
}()

// Packages are initialised by the goroutine that then runs main.
var mainGoroutine, isLoaded = current(), false

func isLoading(r *g) bool {
	if isLoaded || r != mainGoroutine {
		return false
	}
	isLoaded = !onStack(1024, func(frame runtime.Frame) bool {
		return strings.HasPrefix(frame.Function, "runtime.doInit")
	})
	return !isLoaded
}

func onStack(depth int, isWanted func(runtime.Frame) bool) bool {
	counters := make([]uintptr, depth)
	frames := runtime.CallersFrames(counters[:runtime.Callers(2, counters)])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); isWanted(frame) {
			return true
		}
	}
	return false
}

// panicLine is the line of the function at which the panic in progress began, or 0.
func panicLine(of *function) (line uint32) {
	isBelow := false
	onStack(32, func(frame runtime.Frame) bool {
		isBelow = isBelow || frame.Function == "runtime.gopanic"
		if isBelow && frame.File == of.File && of.Line <= frame.Line && frame.Line <= of.End {
			line = uint32(frame.Line)
		}
		return line != 0
	})
	return line
}

func appendPanic(text []byte, value any) []byte {
	text = append(text, "panic: "...)
	if message, ok := value.(string); ok {
		return append(text, message...)
	}
	kind := reflect.TypeOf(value)
	if kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	// These packages' errors run none of the program's code for their messages.
	if err, ok := value.(error); ok && (kind.PkgPath() == "runtime" || kind.PkgPath() == "fmt") {
		return append(text, err.Error()...)
	}
	return appendPreview(text, pointee(&value), fullDepth)
}
