package parallel

import "syscall"

// lowerThreadPriority leaves the calling thread a quarter of a core that another wants too. Linux keeps a niceness
// for each thread, and the system call gives 20 less it.
func lowerThreadPriority() {
	const nicer = 5
	thread := syscall.Gettid()
	if priority, err := syscall.Getpriority(syscall.PRIO_PROCESS, thread); err == nil {
		// If this is refused, the work only runs at the usual priority.
		_ = syscall.Setpriority(syscall.PRIO_PROCESS, thread, 20-priority+nicer)
	}
}
