package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Go's scheduler has no priorities. If background work held every thread that it runs at a time, each step of an
// event's way to its verdict would wait out a time slice. This file keeps such work out of the way in a server.

// spareThreads counts those that Go runs beyond one for each core.
var spareThreads atomic.Int32

func cores() int { return max(1, runtime.GOMAXPROCS(0)-int(spareThreads.Load())) }

// AddSpareThread has Go run one thread more than there are cores, for the rest of the process's life. Background work
// and the garbage collector then cannot hold them all, and the system decides which of them waits.
var AddSpareThread = sync.OnceFunc(func() {
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
	spareThreads.Store(1)
})

// reservations counts those who have asked background work to leave a core free.
var reservations atomic.Int32

// ReserveCore has ForSpare leave one core to other work, until release is called.
func ReserveCore() (release func()) {
	reservations.Add(1)
	return func() { reservations.Add(-1) }
}

// ForSpare is For for background work.
func ForSpare(n int, job func(i int)) {
	threads := cores()
	if reservations.Load() > 0 {
		threads = max(1, threads-1)
	}
	forOn(threads, n, job)
}

// GoInBackground starts work in a goroutine. If there is a spare thread, the system gives it a low priority, so it
// must take no lock that others wait for.
func GoInBackground(work func()) {
	go func() {
		if spareThreads.Load() > 0 {
			// The thread is never unlocked, so it ends with the goroutine, and its priority with it.
			runtime.LockOSThread()
			lowerThreadPriority()
		}
		work()
	}()
}
