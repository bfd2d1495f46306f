// The kernels that only compute capability 9.0 has, compiled against this folder's headers.
#define __CUDA_ARCH__ 900
#include "../../kernels/hopper.cu"
