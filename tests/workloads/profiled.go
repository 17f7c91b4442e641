// Writes cpu.pprof and heap.pprof with Go's own profiler. mix is inlined into spin.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)

var kept [][]byte
var result uint64

func mix(x uint64) uint64 {
	x = x*6364136223846793005 + 1
	return x ^ x>>7
}

//go:noinline
func spin() {
	for i := 0; i < 200000000; i++ {
		result = mix(result)
	}
}

func main() {
	cpu, _ := os.Create("cpu.pprof")
	pprof.StartCPUProfile(cpu)
	spin()
	pprof.StopCPUProfile()
	for i := 0; i < 16; i++ {
		kept = append(kept, make([]byte, 1<<20))
	}
	runtime.GC()
	heap, _ := os.Create("heap.pprof")
	pprof.WriteHeapProfile(heap)
}
