//go:build !linux

package parallel

// lowerThreadPriority does nothing, since other systems keep one niceness for the whole process.
func lowerThreadPriority() {}
