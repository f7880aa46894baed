package main

import "testing"

func TestTotal(t *testing.T) {
	expected := 21
	if total(basket()) != expected { // @passing
		t.Fatal("wrong total")
	}
}

func TestDiscount(t *testing.T) {
	actual := 20
	if actual != 21 {
		t.Fatalf("got %d, want 21", actual) // @failing
	}
}
