package inprogram

import (
	"reflect"
	"strconv"
)

// Values are passed by pointer, so that a large one is not copied.

const (
	separator, positionSeparator = '\x1f', '@'
	fullDepth                    = 3
	// After this many runs of a site, its previews have one level, and then none.
	warmRuns, hotRuns = 50, 2000
)

func (f *Frame) depthAt(site int) int {
	f.function.runs[site]++
	switch runs := f.function.runs[site]; {
	case runs > hotRuns && site >= FixedSites+f.function.Arguments:
		return 0
	case runs > warmRuns:
		return 1
	}
	return fullDepth
}

func (f *Frame) logValue(site int, holder, identity uint32, v value) {
	to := &lines
	if site < FixedSites+f.function.Arguments {
		to = &calls
	}
	f.log(to, site, holder, identity, appendPreview(text[:0], v, f.depthAt(site)))
}

// Variable logs a write to a call's own variable.
func (f *Frame) Variable(site int, pointer any) bool {
	if f.isRecorded() {
		lock.Lock()
		v := pointee(pointer)
		f.logValue(site, 0, v.identity(), v)
		lock.Unlock()
	}
	return true
}

// Object is Variable for a struct or an array that is changed in place, and for a slice of a new array.
func (f *Frame) Object(site int, pointer any) bool {
	if f.isRecorded() {
		lock.Lock()
		v := pointee(pointer)
		if v.kind.Kind() == reflect.Slice {
			v.array(true)
		}
		f.logValue(site, 0, v.ownIdentity(), v)
		lock.Unlock()
	}
	return true
}

// Cell logs a variable that is known by its address.
func (f *Frame) Cell(site int, pointer any) bool { return f.Field(site, pointer, pointer) }

// Field logs a field of the struct that `holder` points to. That is nil for a struct with no identity.
func (f *Frame) Field(site int, holder, pointer any) bool {
	if f.isRecorded() {
		lock.Lock()
		_, at := unbox(holder)
		if v := pointee(pointer); v.at != nil {
			f.logValue(site, orUnique(identityAt(at)), v.ownIdentity(), v)
		}
		lock.Unlock()
	}
	return true
}

// Whole logs a change to all of a container.
func (f *Frame) Whole(site int, container any) bool {
	if f.isRecorded() {
		lock.Lock()
		if v := pointee(&container); v.identity() != 0 {
			f.logValue(site, v.identity(), v.identity(), v)
		}
		lock.Unlock()
	}
	return true
}

// Item logs an item of a slice, or of an array that `container` points to.
func (f *Frame) Item(site int, container, key, pointer any) bool {
	if f.isRecorded() {
		lock.Lock()
		v := pointee(pointer)
		holder, start := pointee(&container).dynamic().holder()
		f.logItem(site, holder, start, pointee(&key).dynamic(), v, v.ownIdentity())
		lock.Unlock()
	}
	return true
}

// Entry logs an item that has no address: a map's, or one that is sent to a channel.
func (f *Frame) Entry(site int, container, key, item any) bool {
	if f.isRecorded() {
		lock.Lock()
		v, within, at := pointee(&item), pointee(&container).dynamic(), pointee(&key).dynamic()
		// The value for a missing key is made here, and does not come from the map.
		if !isMissing(within, at, v.dynamic()) {
			holder, start := within.holder()
			f.logItem(site, holder, start, at, v, v.identity())
		}
		lock.Unlock()
	}
	return true
}

func (f *Frame) logItem(site int, holder uint32, start int, key, item value, identity uint32) {
	shown := append(appendPreview(text[:0], item, f.depthAt(site)), separator)
	keyAt := len(shown)
	shown = appendPreview(shown, key, fullDepth)
	if start > 0 {
		index, _ := strconv.Atoi(string(shown[keyAt:]))
		shown = strconv.AppendInt(append(shown, positionSeparator), int64(start+index), 10)
	}
	f.log(&lines, site, holder, identity, shown)
}

// appended logs the last items of a slice, at a site each.
func (f *Frame) appended(site, count int, pointer any) {
	if f.isRecorded() {
		lock.Lock()
		v := pointee(pointer)
		holder, start := v.holder()
		for index := v.items().length - count; index < v.items().length; index, site = index+1, site+1 {
			key, item := index, v.item(index)
			f.logItem(site, holder, start, pointee(&key), item, item.ownIdentity())
		}
		lock.Unlock()
	}
}
