// The module that msnsweep loads.
#include "apply.cu"
#include "convolve.cu"
#include "pack.cu"
#include "pool.cu"
#include "reduce.cu"
#include "unfold.cu"
