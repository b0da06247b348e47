// atomic_value READS reads a configuration from an atomic.Value that many times, while a new one is
// stored every millisecond. It prints the reading thread's CPU time for each read in nanoseconds,
// and the last generation that it saw.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

type snapshot struct {
	generation uint64
	values     map[string]string
}

var current atomic.Value

func publish(generation uint64) {
	current.Store(&snapshot{generation, map[string]string{"edit": fmt.Sprint(generation)}})
}

func threadNanoseconds() int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_THREAD, &usage); err != nil {
		log.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func main() {
	reads, err := strconv.Atoi(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	publish(1)
	go func() {
		for generation := uint64(2); ; generation++ {
			time.Sleep(time.Millisecond)
			publish(generation)
		}
	}()

	runtime.LockOSThread()
	began := threadNanoseconds()
	var newest uint64
	for range reads {
		generation := current.Load().(*snapshot).generation
		if generation < newest {
			panic("a read went back in time")
		}
		newest = generation
	}
	fmt.Println(float64(threadNanoseconds()-began)/float64(reads), newest)
}
