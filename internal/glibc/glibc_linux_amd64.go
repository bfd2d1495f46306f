package glibc

/*
// Before glibc 2.34 the functions lie in these libraries. Since then the libraries are empty, and left out by default.
#cgo LDFLAGS: -Wl,--no-as-needed -l:libpthread.so.0 -l:libdl.so.2 -l:libresolv.so.2

#include <features.h>

// BIND defines name, for this binary alone, as a jump to the first version of a function.
#define BIND(name, function) __asm__( \
	".symver first_" #name ", " #function "@GLIBC_2.2.5\n" \
	".pushsection .text\n" \
	".globl " #name "\n" \
	".hidden " #name "\n" \
	".type " #name ", @function\n" \
	#name ": jmp first_" #name "@PLT\n" \
	".popsection\n");
#define FIRST(name) BIND(name, name)

// These are the functions that Go's runtime, net and purego call, and that got a new version by moving into libc.
#if __GLIBC_PREREQ(2, 32)
FIRST(pthread_getattr_np)
FIRST(pthread_sigmask)
#endif
#if __GLIBC_PREREQ(2, 34)
FIRST(__libc_start_main)
FIRST(dlclose)
FIRST(dlerror)
FIRST(dlopen)
FIRST(dlsym)
FIRST(pthread_attr_getstack)
FIRST(pthread_attr_getstacksize)
FIRST(pthread_create)
FIRST(pthread_key_create)
FIRST(pthread_setspecific)
BIND(res_search, __res_search)
#endif
*/
import "C"
