// Turns examples into tiles whose channels are the first layer's whole window, so
// that a 5 x 5 window on one channel takes 2 products and not 25. A warp makes one tile.
#include "tensor.cuh"

struct Unfolding {
  const float* inputs;  // [example][channel][y][x]
  const int* numbers;   // the examples to gather
  Tile* output;
  int examples, channels, height, width;
  int kernelHeight, kernelWidth, padding;
  int outHeight, outWidth, outBlocks;
  int tiles;
  int stride, paddingHeight;  // only the General kernel reads these
  int unused;
};

// A template function would do, but compiles to other machine code than that which was timed on hardware.
#define UNFOLD_KERNEL(name, General)                                                                                 \
  KERNEL(name, Unfolding) {                                                                                          \
    const unsigned tile = blockIdx.x * Warps + threadIdx.x / Lanes;                                                  \
    if (tile >= unsigned(p.tiles)) return;                                                                           \
    unsigned index = tile;                                                                                           \
    const int left = take(index, p.outWidth), block = take(index, p.outBlocks), top = take(index, p.outHeight);      \
    const int stride = General ? p.stride : 1;                                                                       \
    Values values;                                                                                                   \
    _Pragma("unroll") for (int i = 0; i < 8; i++) {                                                                  \
      const Spot s = spot(laneOfThread(), i);                                                                        \
      const int example = index * Side + s.row;                                                                      \
      unsigned channel = block * Side + s.column;                                                                    \
      const int x = left * stride + take(channel, p.kernelWidth) - p.padding;                                        \
      const int y = top * stride + take(channel, p.kernelHeight) - (General ? p.paddingHeight : p.padding);          \
      values.at[i] = 0;                                                                                              \
      if (example < p.examples && int(channel) < p.channels && 0 <= y && y < p.height && 0 <= x && x < p.width) {    \
        values.at[i] = p.inputs[((size_t(p.numbers[example]) * p.channels + channel) * p.height + y) * p.width + x]; \
      }                                                                                                              \
    }                                                                                                                \
    p.output[tile].chunks[laneOfThread()] = narrow(values);                                                          \
  }

UNFOLD_KERNEL(unfold, false)
UNFOLD_KERNEL(generalUnfold, true)
