package inprogram

import (
	"reflect"
	"unsafe"
)

// value is a place in the program's memory. It is read directly: package reflect would be seen by the race
// detector, and would end the program on a map that another goroutine is writing.
type value struct {
	kind reflect.Type
	at   unsafe.Pointer
}

// boxed is an empty interface, and slice any slice.
type boxed struct{ kind, data unsafe.Pointer }

type slice struct {
	data             unsafe.Pointer
	length, capacity int
}

// hidden keeps the compiler from seeing where a pointer goes, and so from moving its target to the heap.
//
//go:nosplit
func hidden(pointer unsafe.Pointer) unsafe.Pointer {
	address := uintptr(pointer)
	return *(*unsafe.Pointer)(unsafe.Pointer(&address))
}

// unbox returns an interface's type and its data word.
func unbox(given any) (reflect.Type, unsafe.Pointer) {
	box := (*boxed)(hidden(unsafe.Pointer(&given)))
	return typeAt(box.kind), box.data
}

func typeAt(kind unsafe.Pointer) reflect.Type {
	box := boxed{kind: kind}
	return reflect.TypeOf(*(*any)(unsafe.Pointer(&box)))
}

func pointee(pointer any) value {
	kind, data := unbox(pointer)
	return value{kind.Elem(), data}
}

// word is nil for a small number, which a racing write may leave, and which Go would refuse as a pointer.
func (v value) word() unsafe.Pointer {
	const leastPointer = 4096
	if address := *(*uintptr)(v.at); address >= leastPointer {
		return *(*unsafe.Pointer)(unsafe.Pointer(&address))
	}
	return nil
}

// dynamic is what an interface holds. Its kind is nil if that is nothing.
func (v value) dynamic() value {
	box := (*boxed)(v.at)
	kind := box.kind
	if kind == nil {
		return value{}
	}
	if v.kind.NumMethod() > 0 {
		kind = (*[2]unsafe.Pointer)(kind)[1]
	}
	if held := typeAt(kind); !isOneWord(held) {
		return value{held, box.data}
	}
	return value{typeAt(kind), unsafe.Pointer(&box.data)}
}

// isOneWord says whether an interface has such a value itself, and not a pointer to it.
func isOneWord(kind reflect.Type) bool {
	switch kind.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Chan, reflect.Func, reflect.UnsafePointer:
		return true
	case reflect.Struct, reflect.Array:
		return kind.Size() == unsafe.Sizeof(uintptr(0)) && layoutOf(kind).isOneWord
	}
	return false
}

type field struct {
	name   string
	kind   reflect.Type
	offset uintptr
}

type layout struct {
	name      string
	fields    []field
	isOneWord bool
}

var layouts = map[reflect.Type]*layout{}

func layoutOf(kind reflect.Type) *layout {
	found := layouts[kind]
	if found != nil {
		return found
	}
	found = &layout{name: shortName(kind)}
	if kind.Size() == unsafe.Sizeof(uintptr(0)) {
		_, data := unbox(reflect.Zero(kind).Interface())
		found.isOneWord = data == nil
	}
	for index := 0; kind.Kind() == reflect.Struct && index < kind.NumField(); index++ {
		declared := kind.Field(index)
		found.fields = append(found.fields, field{declared.Name, declared.Type, declared.Offset})
	}
	layouts[kind] = found
	return found
}

func (v value) field(of field) value { return value{of.kind, unsafe.Add(v.at, of.offset)} }

func (v value) named(name string) value {
	for _, member := range layoutOf(v.kind).fields {
		if member.name == name {
			return v.field(member)
		}
	}
	return value{}
}

// items takes an array or a slice.
func (v value) items() slice {
	if v.kind.Kind() == reflect.Array {
		return slice{v.at, v.kind.Len(), v.kind.Len()}
	}
	return *(*slice)(v.at)
}

func (v value) item(index int) value {
	return v.items().item(v.kind.Elem(), index)
}

func (s slice) item(kind reflect.Type, index int) value {
	return value{kind, unsafe.Add(s.data, uintptr(index)*kind.Size())}
}
