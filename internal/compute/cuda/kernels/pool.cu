// Activation, max-pooling of any window, activation, curve: for the layers that no
// convolution absorbs. A warp makes one tile.
#include "sink.cuh"

struct Pooling {
  Sink sink;
  const Tile* input;
  const Slopes* slopes;  // [slot]
  int slotTiles;         // 0 if all slots share the input
  int height, width, windowHeight, windowWidth;
  int tiles;  // of one slot's output
  Curve curve;
  int unused;
};

KERNEL(pool, Pooling) {
  unsigned index = blockIdx.x * Warps + threadIdx.x / Lanes;
  if (index >= unsigned(p.tiles)) return;
  const int slot = blockIdx.y, blocks = p.sink.blocks;
  const int x = take(index, p.sink.width), block = take(index, blocks), line = index, y = take(index, p.sink.height);
  const int row = index * p.height + y * p.windowHeight;
  const Tile* corner = p.input + slot * p.slotTiles + (row * blocks + block) * p.width + x * p.windowWidth;
  const Slopes slopes = p.slopes[slot];

  Values top;
#pragma unroll
  for (float& value : top.at) value = -INFINITY;
  for (int down = 0; down < p.windowHeight; down++) {
#pragma unroll 1
    for (int across = 0; across < p.windowWidth; across++) {
      const Tile& pixel = corner[down * blocks * p.width + across];
      top = larger(top, activate(widen(pixel.chunks[laneOfThread()]), slopes.before));
    }
  }
  emit(p.sink, slot, line, block, x, squash(activate(top, slopes.after), p.curve));
}
