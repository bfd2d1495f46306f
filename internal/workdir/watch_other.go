//go:build !linux

package workdir

// Without inotify, access times tell what has been read.

func (u *usage) watch(string) { u.unwatched = true }
func (u *usage) unwatch()     {}
func drainEvents()            {}
