// Package glibc keeps a build with cgo from needing the builder's C library, which compute nodes may not have.
//
// A build without cgo needs no version of it. But Go uses cgo wherever it finds a C compiler, and the linker then
// binds each function to its latest version. Importing this package binds them to their first.
package glibc
