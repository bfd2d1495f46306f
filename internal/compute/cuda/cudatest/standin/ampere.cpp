// The real kernels as the A100 and later cards get them, compiled against this folder's headers.
#define __CUDA_ARCH__ 800
#include "../../kernels/all.cu"
