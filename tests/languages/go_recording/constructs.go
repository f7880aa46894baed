// Prints the same recorded as plain.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"sort"
	"sync"
	"testing"
	"unsafe"
)

type flag bool

type inner struct{ n int }

type outer struct {
	*inner
	grid [2][2]int
	next *outer
	call func() int
}

func (i *inner) bump() int { i.n++; return i.n }

func (i inner) String() string { fmt.Println("String ran"); return "" }

type stack[T any] struct{ items []T }

func (s *stack[T]) push(item T) { s.items = append(s.items, item) }

func first[S ~[]E, E any](items S) E { return items[0] }

func entry[M ~map[K]V, K comparable, V any](table M, key K) V {
	table[key] = table[key]
	return table[key]
}

func count(limit int) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for n := 0; n < limit && yield(n, "x"); n++ {
		}
	}
}

func find() (_ int, err error) {
	defer func() { err = fmt.Errorf("%v", recover()) }()
	for n := range count(5) {
		defer fmt.Println("deferred", n)
		if n == 2 {
			var missing *outer
			return missing.n, nil
		}
	}
	return 0, errors.New("none")
}

func decoded() (int, error) {
	var n int
	return n, json.Unmarshal([]byte("7"), &n)
}

func forever(n int) int {
	for i := 0; ; i++ {
		if i > n {
			return i
		}
	}
}

func chosen(given any) string {
again:
	switch n := 1; v := given.(type) {
	case int, uint:
		given = "s"
		goto again
	case string:
		return fmt.Sprint(v, n)
	default:
		panic(v)
	}
}

var early, late = note("early"), note("late")

func note(text string) string { fmt.Println(text); return text }

func order() {
	o := &outer{inner: &inner{1}}
	o.call = o.bump
	fmt.Println(o.n, o.bump(), o.n, o.call())
	items := []int{0}
	grow := func() int { items = append(make([]int, 0, 9), 1, 2); return 5 }
	items[0] = grow()
	i := 0
	i, items[i] = 1, 8
	rows, n := [][]int{{0}}, 0
	n += copy(rows[n], items)
	o.next = o
	o.next.next = nil
	o.grid[1][i]++
	fmt.Println(items, o.grid, early, late, unsafe.Sizeof(o.grid))
	fmt.Println(decoded())
}

func control() {
	var on flag = true
	if n := 2; !on {
	} else if m := n * 2; on {
		fmt.Println(m)
	}
rows:
	for i, j := 0, 5; i < j; i, j = i+1, j-1 {
		switch k := i * 2; {
		case k == 0:
			fallthrough
		case k == 1:
			continue rows
		}
		break rows
	}
	var nothing *[3]int
	for i := range nothing {
		fmt.Print(i)
	}
	channel := make(chan flag, 3)
	channel <- on == true
	channel <- forever(1) > 0
	select {
	case got, ok := <-channel:
		fmt.Println(got, ok)
	default:
	}
	var (
		a    = 1
		b, c = a + 1, map[uint64]*inner{1 << 63: {2}}
	)
	c[1<<63].n += b
	_, _, line, _ := runtime.Caller(0)
	fmt.Println(c[1<<63].n, line, chosen(1))
	fmt.Println(find())
}

func size(table map[int]string) int { return 0 }

func shared() {
	table, group := map[int]string{}, sync.WaitGroup{}
	group.Add(1)
	go func() {
		defer group.Done()
		for n := range 5000 {
			table[n%40] = fmt.Sprint(n)
			delete(table, (n+9)%40)
		}
	}()
	for range 5000 {
		size(table)
	}
	group.Wait()
}

func main() {
	order()
	control()
	shared()
	s := stack[string]{}
	s.push("b")
	s.push("a")
	sort.Strings(s.items)
	fmt.Println(first(s.items), entry(map[string]int{}, "k"))
	fmt.Println(testing.AllocsPerRun(100, func() {
		local := inner{}
		items := []int{local.bump(), 2}
		items[0] = items[1]
	}))
}
