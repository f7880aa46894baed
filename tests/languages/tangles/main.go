package main

import (
	"fmt"
	"strings"
)

func factorial(n int) int {
	if n <= 1 {
		return 1
	}
	rest := factorial(n - 1)
	return n * rest
}

func twice(n rune) rune {
	return n * 2
}

func refuse(n int) {
	panic(fmt.Sprint("no ", n))
}

func attempt() (caught bool) {
	defer func() {
		caught = recover() != nil
	}()
	refuse(7)
	return false
}

func grow(list *[]byte) {
	*list = append(*list, 4)
}

func tangle() {
	product := factorial(4)
	doubled := []byte(strings.Map(twice, "\x01\x02\x03"))
	grow(&doubled)
	caught := attempt()
	fmt.Println(product, len(doubled), caught)
}

func main() {
	tangle()
}
