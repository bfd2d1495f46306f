//go:build !linux

package programs

// tieToRunner does nothing here: a program learns of a killed runner from the end of its input.
func tieToRunner(int) (release func(), err error) { return func() {}, nil }

// waitsForInput cannot tell here, so only the timeout ends the wait.
func waitsForInput(int) bool { return false }

// isIdle cannot tell here.
func isIdle(int) bool { return false }

// isDrained cannot tell here, and takes it that a program reads what it is sent.
func isDrained(int) bool { return true }
