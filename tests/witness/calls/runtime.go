// What a generated Go program is built on. It logs as runtime.h does: PROGRAM LOG ROUNDS
package main

import (
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
)

const goroutines = 5

type call struct {
	function, argument, result, hasReturned uint64
}

var calls [1 << 20]call
var callCount uint64

// Returns the place of the call in the log.
func begin(function, argument uint64) uint64 {
	n := atomic.AddUint64(&callCount, 1)
	calls[n] = call{function: function, argument: argument}
	return n
}

func end(n, result uint64) uint64 {
	calls[n].result, calls[n].hasReturned = result, 1
	return result
}

// When it is deferred, this makes a function that panics return the value.
func rescue(result *uint64, value uint64) {
	if recover() != nil {
		*result = value
	}
}

// A write through this is a fault, and then a panic.
var nowhere *uint64

// Uses so many KB of stack, which then has to move.
func growStack(kilobytes uint64) uint64 {
	var room [128]uint64
	if kilobytes > 0 {
		room[kilobytes%128] = growStack(kilobytes - 1)
	}
	return room[kilobytes%128] + 1
}

func letOthersRun() { runtime.Gosched() }

// A collection also shrinks stacks.
func collect() { runtime.GC() }

// Each function is first called on a new goroutine, whose stack is small.
func work(x uint64, rounds int) uint64 {
	results := make(chan uint64)
	for ; rounds > 0; rounds-- {
		for _, root := range roots {
			go func(root func(uint64) uint64) { results <- root(x) }(root)
			x += <-results
		}
	}
	return x
}

// See compare.awk for the columns.
func writeLog(path string) {
	var log []byte
	for _, call := range calls[1 : callCount+1] {
		for _, value := range []uint64{call.function, call.argument, call.result, call.hasReturned} {
			log = append(strconv.AppendUint(log, value, 10), ' ')
		}
		log = append(log, "0\n"...)
	}
	if err := os.WriteFile(path, log, 0o666); err != nil {
		panic(err)
	}
}

func main() {
	var values [goroutines]uint64
	var group sync.WaitGroup

	rounds, _ := strconv.Atoi(os.Args[2])
	group.Add(goroutines)
	for i := range values {
		go func(i int) {
			values[i] = work(uint64(i), rounds)
			group.Done()
		}(i)
	}
	group.Wait()
	for _, value := range values {
		os.Stdout.WriteString("goroutine " + strconv.FormatUint(value, 10) + "\n")
	}
	writeLog(os.Args[1])
}
