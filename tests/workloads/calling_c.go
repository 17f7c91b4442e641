// Spends its time in a goroutine, in C, and, with no argument, in Go that C called.
package main

/*
extern void calledBack(void);
static volatile long sink;
__attribute__((noinline)) static void in_c(void) { for (long i = 0; i < 50000000; i++) sink = i; }
__attribute__((noinline)) static void through_c(int calls_back) { in_c(); if (calls_back) calledBack(); sink++; }
*/
import "C"
import "os"

var sink int

//go:noinline
func spin() {
	for i := 0; i < 50000000; i++ {
		sink += i
	}
}

//export calledBack
func calledBack() { spin() }

func worker(requests chan bool) {
	for range requests {
		spin()
	}
}

func main() {
	requests := make(chan bool)
	go worker(requests)
	requests <- true
	requests <- true
	spin()
	C.through_c(C.int(2 - len(os.Args)))
}
