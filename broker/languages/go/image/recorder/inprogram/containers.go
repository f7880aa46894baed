package inprogram

import (
	"bytes"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

// next begins a part of a container, unless there is no room for it.
func (p *preview) next(index, depth int) bool {
	if index > 0 {
		p.add(", ")
	}
	if depth <= 0 || len(p.text) >= p.limit {
		p.add(cut)
		return false
	}
	return true
}

func (p *preview) end(bracket string, shown, length int) {
	if p.add(bracket); shown < length {
		p.text = append(strconv.AppendInt(append(p.text, " ("...), int64(length), 10), " items)"...)
	}
}

func (p *preview) items(v value, depth int) {
	items := v.items()
	if v.kind.Elem().Kind() == reflect.Uint8 && isText(unsafe.Slice((*byte)(items.data), items.length)) {
		p.add("[]byte(")
		p.quoted(unsafe.String((*byte)(items.data), items.length))
		p.add(")")
		return
	}
	p.add("[")
	index := 0
	for ; index < items.length && p.next(index, depth); index++ {
		p.value(items.item(v.kind.Elem(), index), depth-1)
	}
	p.end("]", index, items.length)
}

func isText(data []byte) bool {
	for _, octet := range data[:min(len(data), longestString)] {
		if octet > '~' || octet < ' ' && octet != '\n' && octet != '\t' && octet != '\r' {
			return false
		}
	}
	return len(data) > 0
}

// entries shows a map in the order of its keys' previews, which is the same in every run.
func (p *preview) entries(v value, depth int) {
	var room [groupSlots * mostGroups]entry
	found, length := room[:0], (*swissMap)(v.word()).length
	if canReadMaps && depth > 0 {
		found = entries(v, found)
	}
	p.add("{")
	index := 0
	for ; index < length && p.next(index, min(depth, len(found)-index)); index++ {
		start := len(p.text)
		p.value(found[index].key, depth-1)
		for other := index + 1; other < len(found); other++ {
			middle := len(p.text)
			p.value(found[other].key, depth-1)
			if bytes.Compare(p.text[middle:], p.text[start:middle]) < 0 {
				found[index], found[other] = found[other], found[index]
				middle = start + copy(p.text[start:], p.text[middle:])
			}
			p.text = p.text[:middle]
		}
		p.add(": ")
		p.value(found[index].item, depth-1)
	}
	p.end("}", index, length)
}

func (p *preview) fields(v value, depth int) {
	shape := layoutOf(v.kind)
	switch path := v.kind.PkgPath(); {
	case path == "time" && shape.name == "Time":
		p.text = (*(*time.Time)(v.at)).UTC().AppendFormat(p.text, time.RFC3339Nano)
		return
	case path == "errors" && shape.name == "errorString", path == "fmt" && strings.HasPrefix(shape.name, "wrapError"):
		p.add("error(")
		p.value(v.field(shape.fields[0]), 0)
		p.add(")")
		return
	case path == "testing" && v.named("common").kind != nil:
		p.add(shape.name)
		p.add("(name=")
		p.value(v.named("common").named("name"), 0)
		p.add(")")
		return
	case path == "sync" || path == "reflect" || path == "os" || path == "internal/abi":
		depth = 0
	}
	p.add(shape.name)
	p.add("(")
	for index := 0; index < len(shape.fields) && p.next(index, depth); index++ {
		p.add(shape.fields[index].name)
		p.add("=")
		p.value(v.field(shape.fields[index]), depth-1)
	}
	p.add(")")
}

func shortName(kind reflect.Type) string {
	if name, _, _ := strings.Cut(kind.Name(), "["); name != "" {
		return name
	}
	return "struct"
}
