package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"
)

var calls = 0

type Order struct {
	count int
	notes map[string]string
}

func newOrder() *Order {
	order := &Order{notes: map[string]string{}}
	order.count = -1 // @blank
	return order
}

func settings() []any {
	offset := 0 // @unrelated
	verbose := true
	var proxy *string
	return []any{offset, verbose, proxy}
}

func boxes(units, size int) int {
	return units / size // @divide
}

func lookup(table map[string]any, code string) any {
	return table[code] // @lookup
}

func quote(units int) map[string]any {
	count := boxes(units, 12) // @count
	rate := lookup(map[string]any{"EU": 4}, "eu")
	days := len("abc")
	rush := days < 5 // @compare
	return map[string]any{"count": count, "rate": rate, "rush": rush}
}

func fill(target *Order, amount int) {
	calls += 1            // @global
	target.count = amount // @fill
}

func spoil(row []int) {
	row[2500] = -777 // @spoil
}

func band(kilos int) string {
	if kilos > 2 { // @branch
		return "medium" // @medium
	}
	return "small"
}

func counter() func(int) int {
	total := 0
	add := func(step int) int {
		total += step // @closure
		return total
	}
	return add
}

func price(units int) int {
	result := quote(units)
	order, other := newOrder(), newOrder()
	alias := order
	fill(alias, result["count"].(int))
	fill(other, 0) // @other
	var queue []int
	queue = append(queue, 0)           // @first
	queue = append(queue, order.count) // @queued
	queue = append(queue, 0)
	settings()
	boxed := queue[1] // @boxed
	rate := result["rate"]
	rush := result["rush"]
	cells := slices.Repeat([]int{1}, 5000)
	spoil(cells)
	cell := cells[2500]
	size := band(31)
	add := counter()
	add(2)
	added := add(3)
	fmt.Println(boxed, rate == nil, rush, cell, size, added)
	return boxed
}

func stamp(duration int) (string, int) {
	began := time.Now().UnixMicro() // @clock
	label := fmt.Sprint("at ", began)
	doubled := duration * 2
	return label, doubled
}

func square(n int) int {
	return n * n
}

func spin(rounds int) int {
	total := 0
	for n := range rounds {
		total += square(n % 1000) // @spin
	}
	return total
}

func main() {
	number, _ := strconv.Atoi(os.Args[len(os.Args)-1])
	switch os.Args[1] {
	case "price":
		price(7)
	case "stamp":
		stamp(number)
	default:
		fmt.Println(spin(number))
	}
}
