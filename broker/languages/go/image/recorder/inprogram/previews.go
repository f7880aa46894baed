package inprogram

import (
	"bytes"
	"reflect"
	"runtime/debug"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"
)

const (
	cut           = "…"
	previewBytes  = 140
	longestString = 150
)

type preview struct {
	text []byte
	// No more parts are begun once the text is this long.
	limit int
}

func appendPreview(text []byte, v value, depth int) (result []byte) {
	p := preview{text, len(text) + previewBytes}
	if p.scalar(v) {
		return p.text
	}
	// A value that another goroutine is writing may point anywhere.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if result == nil {
			_ = recover()
			result = append(text, cut...)
		}
	}()
	p.value(v, depth)
	return p.text
}

func (p *preview) add(text string) { p.text = append(p.text, text...) }

func (p *preview) scalar(v value) bool {
	if v.kind == nil {
		p.add("nil")
		return true
	}
	switch kind := v.kind.Kind(); {
	case kind == reflect.Bool:
		p.text = strconv.AppendBool(p.text, *(*bool)(v.at))
	case kind <= reflect.Int64:
		unused := 64 - 8*v.kind.Size()
		p.text = strconv.AppendInt(p.text, int64(v.bits()<<unused)>>unused, 10)
	case kind <= reflect.Uintptr:
		p.text = strconv.AppendUint(p.text, v.bits(), 10)
	case kind == reflect.Float32:
		p.text = strconv.AppendFloat(p.text, float64(*(*float32)(v.at)), 'g', -1, 32)
	case kind == reflect.Float64:
		format, number := byte('g'), *(*float64)(v.at)
		if size := max(number, -number); 1e-4 <= size && size < 1e21 {
			format = 'f'
		}
		p.text = strconv.AppendFloat(p.text, number, format, -1, 64)
	case kind == reflect.Complex64:
		p.add(strconv.FormatComplex(complex128(*(*complex64)(v.at)), 'g', -1, 64))
	case kind == reflect.Complex128:
		p.add(strconv.FormatComplex(*(*complex128)(v.at), 'g', -1, 128))
	default:
		return false
	}
	return true
}

func (v value) bits() (bits uint64) {
	size := v.kind.Size()
	copy((*[8]byte)(unsafe.Pointer(&bits))[:size], unsafe.Slice((*byte)(v.at), size))
	return bits
}

func (p *preview) value(v value, depth int) {
	if p.scalar(v) {
		return
	}
	switch kind := v.kind.Kind(); {
	case kind == reflect.String:
		p.quoted(*(*string)(v.at))
	case kind == reflect.Struct:
		p.fields(v, depth)
	case kind != reflect.Array && v.word() == nil:
		p.add("nil")
	case kind == reflect.Interface:
		if held := v.dynamic(); held.kind.Kind() == reflect.Pointer && held.word() == nil {
			p.text = append(append(append(p.text, '('), held.kind.String()...), ")(nil)"...)
		} else {
			p.value(held, depth)
		}
	case kind == reflect.Array || kind == reflect.Slice:
		p.items(v, depth)
	case kind == reflect.Map:
		p.entries(v, depth)
	case kind == reflect.Pointer:
		p.target(value{v.kind.Elem(), v.word()}, depth)
	default:
		p.add(v.kind.String())
	}
}

func (p *preview) target(v value, depth int) {
	switch kind := v.kind.Kind(); {
	case kind == reflect.Pointer || kind == reflect.Interface:
		if p.add("&"); depth <= 0 {
			p.add(cut)
			return
		}
		depth--
	case kind != reflect.Struct:
		p.add("&")
	}
	p.value(v, depth)
}

func (p *preview) quoted(text string) {
	// The copy is what other packages read, since the race detector watches them.
	var room [longestString]byte
	end := copy(room[:], text)
	for end < len(text) && end > longestString-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	p.text = strconv.AppendQuote(p.text, unsafe.String((*byte)(hidden(unsafe.Pointer(&room))), end))
	if end < len(text) {
		p.text = append(p.text[:len(p.text)-1], cut+`"`...)
	}
}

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
		p.value(v.item(index), depth-1)
	}
	p.end("]", index, items.length)
}

func isText(data []byte) bool {
	for _, each := range data[:min(len(data), longestString)] {
		if each > '~' || each < ' ' && each != '\n' && each != '\t' && each != '\r' {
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
