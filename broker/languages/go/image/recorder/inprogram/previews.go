package inprogram

import (
	"reflect"
	"runtime/debug"
	"strconv"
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
