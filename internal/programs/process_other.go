//go:build !linux

package programs

// tieToRunner does nothing here: a program learns of a killed runner from the end of its input.
func tieToRunner(int) (release func(), err error) { return func() {}, nil }

// waitsForInput cannot tell here, so only the timeout ends the wait.
func waitsForInput(int) bool { return false }
