// A first convolution whose unfolded window fits one or two tiles. Such a layer has
// almost no arithmetic, so what counts is that its output streams out: a warp keeps a
// quad of pixels in registers and runs every slot's columns past it.
//
// Its sums are those of convolve.cu, in the same order.
#include "activation.cuh"
#include "tensor.cuh"

constexpr int FirstThreads = 4 * Lanes;
// Many warps hide each other's waits, but WMMA needs too many registers for that.
#if __CUDA_ARCH__ >= 800
#define FIRST_BLOCKS 5
#else
#define FIRST_BLOCKS 1
#endif

struct FirstLayer {
  Tile* output;
  const Tile *input, *weights;
  const float* biases;
  const Slopes* slopes;
  int slotTiles, slots, blocks;
  int height, width, outHeight, outWidth;
  int quadsDown, quadsAcross, quads;
  int pooled;   // 1 if a quad yields one pixel
  Curve curve;  // only the Curved kernels read it
};

// The pointers come apart from the struct so that the compiler knows that no store changes a later load.
template <int Depth, bool Curved>
DEVICE void streamFirst(const FirstLayer& p, Tile* __restrict__ output, const Tile* __restrict__ weightTiles,
                        const float* __restrict__ biases, const Slopes* __restrict__ allSlopes) {
  const int warp = threadIdx.x / Lanes, lane = laneOfThread();
  unsigned index = blockIdx.x * (FirstThreads / Lanes) + warp;
  if (index >= unsigned(p.quads)) return;
  const int left = 2 * take(index, p.quadsAcross), top = 2 * take(index, p.quadsDown), group = index;
  float* scratch = reinterpret_cast<float*>(sharedTiles) + warp * Side * Side;

  Pixels pixels[Quad][Depth];
#pragma unroll
  for (int i = 0; i < Quad; i++) {
    // A pixel beyond the edge repeats its neighbour, and is not stored.
    const int y = min(top + i / 2, p.height - 1), x = min(left + i % 2, p.width - 1);
#pragma unroll
    for (int k = 0; k < Depth; k++) load(pixels[i][k], p.input[((group * p.height + y) * Depth + k) * p.width + x]);
  }

  const Curve curve = Curved ? p.curve : NoCurve;
  const int rowTiles = p.blocks * p.outWidth;
  output += (group * p.outHeight + (top >> p.pooled)) * rowTiles + (left >> p.pooled);
  int block = 0;
#pragma unroll 2
  for (int column = 0; column < p.slots * p.blocks; column++) {
    const Slopes slopes = allSlopes[column];
    Sum sums[Quad];
    load(sums[0], biases + size_t(column) * Side * Side);
#pragma unroll
    for (int i = 1; i < Quad; i++) sums[i] = sums[0];
#pragma unroll
    for (int k = 0; k < Depth; k++) {
      Weights weights;
      load(weights, weightTiles[column * Depth + k]);
#pragma unroll
      for (int i = 0; i < Quad; i++) multiplyAdd(sums[i], pixels[i][k], weights);
    }
    Values quad[Quad];
#pragma unroll
    for (int i = 0; i < Quad; i++) quad[i] = toValues(sums[i], scratch);

    Tile* corner = output + block * p.outWidth;
    if (p.pooled) {
      corner->chunks[lane] = narrow(squash(poolQuad(quad, NoBias{}, slopes), curve));
    } else {
#pragma unroll
      for (int i = 0; i < Quad; i++) {
        if (top + i / 2 < p.outHeight && left + i % 2 < p.outWidth) {
          corner[i / 2 * rowTiles + i % 2].chunks[lane] = narrow(squash(activate(quad[i], slopes.before), curve));
        }
      }
    }
    if (++block == p.blocks) {
      block = 0;
      output += p.slotTiles;
    }
  }
}

#define FIRST_KERNEL(name, Depth, Curved)                                   \
  KERNEL_OF(FirstThreads, FIRST_BLOCKS, name, FirstLayer) {                 \
    streamFirst<Depth, Curved>(p, p.output, p.weights, p.biases, p.slopes); \
  }

FIRST_KERNEL(first1, 1, false)
FIRST_KERNEL(first2, 2, false)
FIRST_KERNEL(curvedFirst1, 1, true)
FIRST_KERNEL(curvedFirst2, 2, true)
