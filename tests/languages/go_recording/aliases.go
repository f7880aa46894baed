package main

import (
	"errors"
	"fmt"
)

type point struct{ x, y int }

func divide(a, b int) (int, error) {
	if b == 0 {
		return 0, errors.New("by zero")
	}
	quotient := a / b // @quotient
	return quotient, nil
}

func reset(target *int) {
	*target = 0 // @pointer
}

func main() {
	all := []int{0, 0, 0, 0}
	tail := all[2:]
	tail[1] = 0 // @tail
	viaBase := all[3]
	all[2] = 0 // @base
	viaTail := tail[0]
	_ = append(all[:1], 0) // @append
	overwritten := all[1]

	var p point
	p.x = 0 // @field
	q := p
	p.x = 0
	copied := q.x

	result, err := divide(1, 2)
	n := 5
	reset(&n)
	pointed := n

	channel := make(chan int)
	go func() {
		sent := n * 3 // @sent
		channel <- sent
	}()
	received := <-channel

	points := []point{
		{1, 2},
		{3, received},
	}
	last := -1
	for _, each := range points {
		last = each.y
	}
	fmt.Println(viaBase, viaTail, overwritten, copied, result, err, pointed, received, last)
}
