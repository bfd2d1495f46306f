// The module that msnsweep loads.
#include "apply.cu"
#include "convolve.cu"
#include "decode.cu"
#include "first.cu"
#include "learn.cu"
#include "pack.cu"
#include "pool.cu"
#include "reduce.cu"
#include "unfold.cu"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "hopper.cu"
#endif
