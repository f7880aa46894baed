package main

import "testing"

var loaded = band(1)

func units() int {
	return 7
}

func TestPrice(t *testing.T) {
	got := price(units())
	if got != 1 {
		t.Errorf("got %d", got) // @assert
	}
}
