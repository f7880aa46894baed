package inprogram

// Each of these stands around an expression: it logs its last argument, and returns it.

// Cell is around the address of a variable, or a pointer that is followed.
func Cell[T any](f *Frame, site int, pointer *T) *T {
	f.Cell(site, pointer)
	return pointer
}

// Field is around the address of a field.
func Field[T any](f *Frame, site int, holder any, pointer *T) *T {
	f.Field(site, holder, pointer)
	return pointer
}

// Item is around the address of an item.
func Item[T any](f *Frame, site int, container, key any, pointer *T) *T {
	f.Item(site, container, key, pointer)
	return pointer
}

// Entry is around a map's item, or what is sent to a channel.
func Entry[T any](f *Frame, site int, container, key any, item T) T {
	f.Entry(site, container, key, item)
	return item
}

// Appended is around an `append` of `count` items.
func Appended[T any](f *Frame, site, count int, result T) T {
	f.appended(site, count, &result)
	return result
}

// Watch is around the address of a variable that a call may change.
func Watch[T any](f *Frame, site int, pointer *T) *T {
	f.watch(site, pointer)
	return pointer
}

// Over is around a range loop's container. `variable` is 0 if a variable of the program's has it.
func Over[T any](f *Frame, site, variable int, container T) T {
	f.over(site, &container)
	if variable != 0 {
		f.Variable(variable, &container)
	}
	return container
}
