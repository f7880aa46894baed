package main

import "fmt"

type Item struct {
	name     string
	price    int
	quantity int
}

func basket() []Item {
	return []Item{{"tea", 4, 2}, {"jam", 3, 1}, {"bun", 2, 5}}
}

func price(item Item) int {
	return item.price * item.quantity // @price
}

func total(items []Item) int {
	subtotal := 0 // @first
	// Each line of the basket. // @comment
	for _, item := range items { // @loop
		cost := price(item) // @call
		subtotal += cost    // @add
	}
	if subtotal < 0 {
		fmt.Println("negative") // @never
	}
	return subtotal // @return
}

func checkout() {
	discount := 1
	items := basket()
	amount := total(items)                // @checkout
	fmt.Println("total", amount-discount) // @print
}
