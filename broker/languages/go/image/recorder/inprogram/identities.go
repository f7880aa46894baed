package inprogram

import (
	"reflect"
	"unsafe"
)

// An identity is a hash of an address, so it keeps nothing alive.
func hash(address uint64) uint32 { return max(uint32(address*0x9E3779B97F4A7C15>>32), 1) }

func identityAt(at unsafe.Pointer) uint32 {
	if at == nil {
		return 0
	}
	return hash(current().steady(uintptr(at)))
}

// identity is that of what a value refers to. It is 0 for a value that is copied whole.
func (v value) identity() uint32 {
	switch v.kind.Kind() {
	case reflect.Interface:
		if held := v.dynamic(); held.kind != nil {
			return held.identity()
		}
	case reflect.Pointer:
		if target := (value{v.kind.Elem(), v.word()}); target.at != nil && target.kind.Kind() == reflect.Array {
			return target.ownIdentity()
		}
		return identityAt(v.word())
	case reflect.Map, reflect.Chan:
		return identityAt(v.word())
	case reflect.Slice:
		identity, _ := v.array(false)
		return identity
	}
	return 0
}

// ownIdentity also gives a struct or an array one, that of a pointer to it.
func (v value) ownIdentity() uint32 {
	switch v.kind.Kind() {
	case reflect.Struct:
		return identityAt(v.at)
	case reflect.Array:
		identity, _ := v.array(false)
		return identity
	}
	return v.identity()
}

// The greatest capacity that a slice of each recent array has had.
var arrays [1 << 16]struct {
	identity uint32
	capacity int
}

// array returns the identity of a slice's array, and where in it the slice begins.
// Slices of one array begin anywhere, but their capacities end together.
func (v value) array(isNew bool) (identity uint32, start int) {
	items := v.items()
	size := uintptr(items.capacity) * v.kind.Elem().Size()
	if size == 0 {
		return 0, 0
	}
	identity = hash(^current().steady(uintptr(items.data) + size))
	known := &arrays[identity%uint32(len(arrays))]
	if isNew || known.identity != identity || known.capacity < items.capacity {
		known.identity, known.capacity = identity, items.capacity
	}
	return identity, known.capacity - items.capacity
}

// holder is the identity of a container, and what to add to an index of it.
func (v value) holder() (identity uint32, start int) {
	if v.kind.Kind() == reflect.Slice {
		identity, start = v.array(false)
	} else {
		identity = v.ownIdentity()
	}
	return orUnique(identity), start
}

// orUnique gives a holder that has no identity one to which nothing was ever written.
func orUnique(identity uint32) uint32 {
	if identity == 0 {
		return hash(1<<63 | eventCount)
	}
	return identity
}
