// Writes each kind of profile that Go's runtime has, around a step that frees 8 MiB and keeps 32 MiB more.
package main

import (
	"net/http/httptest"
	handlers "net/http/pprof"
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"
)

var old, fresh [][]byte

//go:noinline
func warm() {
	for i := 0; i < 8; i++ {
		old = append(old, make([]byte, 1<<20))
	}
}

//go:noinline
func leak() {
	for i := 0; i < 32; i++ {
		fresh = append(fresh, make([]byte, 1<<20))
	}
}

func contend() {
	var lock sync.Mutex
	lock.Lock()
	time.AfterFunc(20*time.Millisecond, lock.Unlock)
	lock.Lock()
}

func write(kind, name string) {
	runtime.GC()
	runtime.GC()
	file, _ := os.Create(name + ".pprof")
	pprof.Lookup(kind).WriteTo(file, 0)
	file.Close()
}

func main() {
	runtime.MemProfileRate = 4096
	runtime.SetMutexProfileFraction(1)
	runtime.SetBlockProfileRate(1)
	contend()
	warm()
	write("heap", "before")
	time.AfterFunc(500*time.Millisecond, func() {
		old = nil
		leak()
		write("heap", "after")
	})
	response := httptest.NewRecorder()
	handlers.Handler("heap").ServeHTTP(response, httptest.NewRequest("GET", "/?seconds=2", nil))
	os.WriteFile("delta.pprof", response.Body.Bytes(), 0600)
	for _, kind := range []string{"allocs", "mutex", "block", "goroutine"} {
		write(kind, kind)
	}
}
