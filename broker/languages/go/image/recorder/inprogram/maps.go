package inprogram

import (
	"bytes"
	"reflect"
	"unsafe"
)

// These mirror the beginnings of the runtime's own types, since Go 1.24.

type swissType struct {
	_                [6]uintptr
	key, item, group unsafe.Pointer
}

type swissMap struct {
	length    int
	_         uintptr
	directory unsafe.Pointer
	tables    int
}

type swissTable struct {
	_, _   uintptr
	groups unsafe.Pointer
	mask   uintptr
}

const groupSlots, mostGroups = 8, 8

type entry struct{ key, item value }

// With a runtime that lays maps out in some other way, only their lengths are shown.
var canReadMaps = func() (can bool) {
	defer func() { _ = recover() }()
	sample := map[int]int{}
	for key := 1; key <= 2*groupSlots; key++ {
		sample[key] = -key
		var room [groupSlots * mostGroups]entry
		found := entries(pointee(&sample), room[:0])
		for _, pair := range found {
			if sample[*(*int)(pair.key.at)] != *(*int)(pair.item.at) {
				return false
			}
		}
		if len(found) != key {
			return false
		}
	}
	return true
}()

// entries lists a small map. If another goroutine is writing to it, the list is at worst wrong.
func entries(v value, found []entry) []entry {
	header := *(*swissMap)(v.word())
	_, described := unbox(v.kind)
	group := value{typeAt((*swissType)(described).group), header.directory}
	if group.at == nil || header.tables > 1 || group.named("ctrl").kind == nil {
		return found
	}
	groups := uintptr(1)
	if header.tables == 1 {
		table := *(**swissTable)(header.directory)
		group.at, groups = table.groups, table.mask+1
	}
	for index := uintptr(0); index < groups && groups <= mostGroups; index++ {
		current := value{group.kind, unsafe.Add(group.at, index*group.kind.Size())}
		for slot, control := range (*[groupSlots]byte)(current.at) {
			if control&0x80 == 0 {
				key, item := slotOf(current, slot)
				found = append(found, entry{key.direct(v.kind.Key()), item.direct(v.kind.Elem())})
			}
		}
	}
	return found
}

// isMissing says whether a map is known to lack the key for which it has given an item.
func isMissing(container, key, item value) bool {
	if container.kind.Kind() != reflect.Map || item.kind != nil && item.digest() != zeroDigest {
		return false
	}
	if container.word() == nil || !canReadMaps {
		return container.word() == nil
	}
	var room [groupSlots * mostGroups]entry
	found, wanted := entries(container, room[:0]), appendPreview(text[:0], key, fullDepth)
	for _, pair := range found {
		if bytes.Equal(wanted, appendPreview(wanted[len(wanted):], pair.key, fullDepth)) {
			return false
		}
	}
	return len(found) == (*swissMap)(container.word()).length
}

func slotOf(group value, slot int) (key, item value) {
	if slots := group.named("slots"); slots.kind != nil {
		return slots.item(slot).named("key"), slots.item(slot).named("elem")
	}
	return group.named("keys").item(slot), group.named("elems").item(slot)
}

// direct follows the pointer that a map keeps in place of a large key or item.
func (v value) direct(kind reflect.Type) value {
	if v.kind != kind {
		return value{kind, v.word()}
	}
	return v
}
