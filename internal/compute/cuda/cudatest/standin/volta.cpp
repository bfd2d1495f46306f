// The real kernels as the V100 gets them, compiled against this folder's headers.
#define __CUDA_ARCH__ 700
#include "../../kernels/all.cu"
