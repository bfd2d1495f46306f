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

template <bool General>
DEVICE void unfoldTile(const Unfolding& p) {
  const unsigned tile = blockIdx.x * Warps + threadIdx.x / Lanes;
  if (tile >= unsigned(p.tiles)) return;
  unsigned index = tile;
  const int left = take(index, p.outWidth), block = take(index, p.outBlocks), top = take(index, p.outHeight);

  Values values;
#pragma unroll
  for (int i = 0; i < 8; i++) {
    const Spot s = spot(laneOfThread(), i);
    const int example = index * Side + s.row;
    unsigned channel = block * Side + s.column;
    int x = left + take(channel, p.kernelWidth) - p.padding, y = top + take(channel, p.kernelHeight) - p.padding;
    if constexpr (General) {
      x += left * (p.stride - 1);
      y += top * (p.stride - 1) + p.padding - p.paddingHeight;
    }
    values.at[i] = 0;
    if (example < p.examples && int(channel) < p.channels && 0 <= y && y < p.height && 0 <= x && x < p.width) {
      values.at[i] = p.inputs[((size_t(p.numbers[example]) * p.channels + channel) * p.height + y) * p.width + x];
    }
  }
  p.output[tile].chunks[laneOfThread()] = narrow(values);
}

KERNEL(unfold, Unfolding) { unfoldTile<false>(p); }
KERNEL(generalUnfold, Unfolding) { unfoldTile<true>(p); }
