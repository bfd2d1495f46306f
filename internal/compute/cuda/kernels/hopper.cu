// The wide layers on Hopper's warpgroup products. Activations lie as for convolve.cu.
//
// A block stays on its multiprocessor and takes one patch after another. One warp fetches
// into a ring of buffers, running ahead across patches, and two warpgroups multiply. A
// buffer holds all that a patch needs of 16 input channels, or of DenseSteps input tiles.
// Every sum runs over (block, kernel row, kernel column), whatever the patch's shape.
//
// A fault in the barriers, the register counts or the order of products and waits can hang
// a GPU. Change those only with one at hand.
#include "activation.cuh"
#include "warpgroup.cuh"

constexpr int HopperThreads = Threads + 4 * Lanes;  // registers are dealt by warpgroup, so the fetching warp takes one
constexpr int FetchingRegisters = 40, MultiplyingRegisters = 232;
constexpr int MaxBuffers = 8;
constexpr int BarrierBytes = 8;
constexpr int DenseSteps = 4;

// A span is the columns of one product: 2 or 4.
struct WideLayer {
  Tile* output;
  const Tile* input;
  const Tile* weights;  // [span][kernel row][block][kernel column][column of the span]
  const float* biases;
  const Slopes* slopes;
  int outSlotTiles, inSlotTiles, columns, depth;
  int height, width, blocks, padding;
  int outHeight, outWidth;
  int pooled;  // 1 if a quad yields one pixel
  int patchHeight, patchWidth, patchSpans;
  int patchesDown, patchesAcross, columnRuns, pictures, patches;
  int rounds, buffers;
  int inputRows, inputWidth, bufferTiles;  // a buffer is a rectangle of input tiles, then the weights
  Place places[Warps];                     // the four warps of a warpgroup have the same column
};

struct WidePatch {
  int slot, group, top, left, column;
};

template <int Span>
DEVICE WidePatch patchAt(const WideLayer& p, unsigned index) {
  WidePatch patch;
  patch.column = take(index, p.columnRuns) * p.patchSpans * Span;
  patch.left = take(index, p.patchesAcross) * p.patchWidth;
  patch.top = take(index, p.patchesDown) * p.patchHeight;
  patch.group = take(index, p.pictures);
  patch.slot = index;
  return patch;
}

// A Ring is a warp's place among the buffers. Each has a barrier for being full and one for being empty.
struct Ring {
  unsigned barriers;
  int buffer = 0;
  unsigned parity = 0;
};

DEVICE unsigned full(const Ring& ring) { return ring.barriers + BarrierBytes * ring.buffer; }
DEVICE unsigned empty(const Ring& ring) { return full(ring) + BarrierBytes * MaxBuffers; }

DEVICE void advance(Ring& ring, int buffers) {
  if (++ring.buffer == buffers) {
    ring.buffer = 0;
    ring.parity ^= 1;
  }
}

DEVICE void copyTiles(const Tile* to, const Tile* from, int count, unsigned barrier) {
  copyBulk(sharedAddress(to), from, count * sizeof(Tile), barrier);
}

// In all these templates K is the kernel's side, or 0 for a dense layer.
// The first lanes each fetch a row of the input, and the last ones a row of a span's kernel.
template <int K, int Span>
DEVICE void fetchPatches(const WideLayer& p, Ring ring) {
  constexpr int KernelRows = K ? K : 1, RowTiles = (K ? K : DenseSteps) * Span;
  const int lane = laneOfThread(), weightRow = Lanes - 1 - lane;
  for (int index = blockIdx.x; index < p.patches; index += gridDim.x) {
    const WidePatch patch = patchAt<Span>(p, index);
    const Tile* picture =
        p.input + size_t(patch.slot) * p.inSlotTiles + size_t(patch.group) * p.height * p.blocks * p.width;
    const Tile* weights = p.weights + size_t(patch.slot * p.columns + patch.column) * p.depth;
    for (int round = 0; round < p.rounds; round++, advance(ring, p.buffers)) {
      awaitPhase(empty(ring), ring.parity ^ 1);
      const Tile* buffer = sharedTiles + ring.buffer * p.bufferTiles;
      const int y = patch.top - p.padding + lane, left = K ? patch.left - p.padding : round * DenseSteps;
      const int from = max(left, 0), to = min(left + p.inputWidth, p.width);
      if (lane < p.inputRows && unsigned(y) < unsigned(p.height)) {
        const Tile* row = picture + (y * p.blocks + (K ? round : 0)) * p.width;
        copyTiles(buffer + lane * p.inputWidth + from - left, row + from, to - from, full(ring));
      }
      if (weightRow < p.patchSpans * KernelRows) {
        const Tile* span = weights + weightRow / KernelRows * Span * p.depth;
        copyTiles(buffer + p.inputRows * p.inputWidth + weightRow * RowTiles,
                  span + (weightRow % KernelRows * p.blocks + round) * RowTiles, RowTiles, full(ring));
      }
      __syncwarp();
      if (lane == 0) arrive(full(ring));
    }
  }
}

// describe tells a product where its weights are, in units of 16 bytes: unswizzled, with 128
// bytes between the two halves of the inputs and 256 between groups of 8 outputs.
DEVICE uint64_t describe(const Tile* weights) {
  return uint64_t(sharedAddress(weights) >> 4 & 0x3fff) | uint64_t(128 >> 4) << 16 | uint64_t(256 >> 4) << 32;
}
constexpr int DescribedTile = sizeof(Tile) >> 4;

// multiplyWindow adds one buffer to the sums of a quad whose window starts at (top, left). An input row is loaded
// once, for the upper pixels under one kernel row and the lower ones under the row before. Padding is never fetched.
template <int K, bool Padded, int Span>
DEVICE void multiplyWindow(const WideLayer& p, Values (&sums)[Quad][Span], const Tile* input, uint64_t weights,
                           int top, int left, bool add) {
  Pixels rows[2][K + 1];
#pragma unroll
  for (int y = 0; y <= K; y++) {
    Pixels(&row)[K + 1] = rows[y % 2];
    const unsigned width = unsigned(top + y) < unsigned(p.height) ? p.width : 0;
    if (y >= 2) awaitProducts<1>();
#pragma unroll
    for (int x = 0; x <= K; x++) {
      row[x] = {0, 0, 0, 0};
      if (!Padded || unsigned(left + x) < width) load(row[x], input[y * p.inputWidth + x]);
    }
    beginProducts();
#pragma unroll
    for (int x = 0; x < K; x++) {
#pragma unroll
      for (int i = 0; i < Quad; i++) {
        const int kernelRow = y - i / 2, tap = kernelRow * K + x;
        if (0 <= kernelRow && kernelRow < K) {
          product(sums[i], row[x + i % 2], weights + tap * Span * DescribedTile, add || tap > 0);
        }
      }
    }
    commitProducts();
  }
  awaitProducts<0>();
}

template <int Span>
DEVICE void multiplyDense(Values (&sums)[Quad][Span], const Tile* input, uint64_t weights, bool add) {
  Pixels steps[2][Quad];
#pragma unroll
  for (int x = 0; x < DenseSteps; x++) {
    if (x >= 2) awaitProducts<1>();
#pragma unroll
    for (int i = 0; i < Quad; i++) load(steps[x % 2][i], input[i * DenseSteps + x]);
    beginProducts();
#pragma unroll
    for (int i = 0; i < Quad; i++) product(sums[i], steps[x % 2][i], weights + x * Span * DescribedTile, add || x > 0);
    commitProducts();
  }
  awaitProducts<0>();
}

DEVICE Values operator+(const Values& v, LaneBias b) {
  return {{v.at[0] + b.low.x, v.at[1] + b.low.y, v.at[2] + b.low.x, v.at[3] + b.low.y,
           v.at[4] + b.high.x, v.at[5] + b.high.y, v.at[6] + b.high.x, v.at[7] + b.high.y}};
}

// storeQuad finishes a quad's sums and stores those that are in the picture. The corner is its first output.
template <int K, int Span>
DEVICE void storeQuad(const WideLayer& p, const Values (&sums)[Quad][Span], const LaneBias (&biases)[Span],
                      Slopes slopes, const WidePatch& corner) {
  const int y = corner.top >> p.pooled, x = corner.left >> p.pooled, rowTiles = p.columns * p.outWidth;
  const int lane = laneOfThread();
  Tile* output = p.output + size_t(corner.slot) * p.outSlotTiles + (corner.group * p.outHeight + y) * rowTiles +
                 corner.column * p.outWidth + x;
  if (K && p.pooled) {
    if (y >= p.outHeight || x >= p.outWidth) return;
#pragma unroll
    for (int j = 0; j < Span; j++) {
      const Values quad[Quad]{sums[0][j], sums[1][j], sums[2][j], sums[3][j]};
      output[j * p.outWidth].chunks[lane] = narrow(poolQuad(quad, biases[j], slopes));
    }
    return;
  }
#pragma unroll
  for (int i = 0; i < Quad; i++) {
    const int down = K ? i / 2 : i, across = K ? i % 2 : 0;
    if (y + down >= p.outHeight || x + across >= p.outWidth) continue;
#pragma unroll
    for (int j = 0; j < Span; j++) {
      Tile& tile = output[down * rowTiles + j * p.outWidth + across];
      tile.chunks[lane] = narrow(activate(sums[i][j] + biases[j], slopes.before));
    }
  }
}

template <int K, bool Padded, int Span>
DEVICE void multiplyPatches(const WideLayer& p, Ring ring, Place place) {
  Values sums[Quad][Span];
  for (int index = blockIdx.x; index < p.patches; index += gridDim.x) {
    WidePatch corner = patchAt<Span>(p, index);
    corner.top += place.y;
    corner.left += place.x;
    corner.column += place.column;
    // These are loaded now, so that the products hide the wait.
    const int column = corner.slot * p.columns + corner.column;
    LaneBias biases[Span];
#pragma unroll
    for (int j = 0; j < Span; j++) biases[j] = laneBias(p.biases + size_t(column + j) * Side * Side);
    const float2 slopes = __ldg(reinterpret_cast<const float2*>(p.slopes + column));

#pragma unroll 1
    for (int round = 0; round < p.rounds; round++, advance(ring, p.buffers)) {
      const Tile* buffer = sharedTiles + ring.buffer * p.bufferTiles;
      const Tile* input = buffer + place.y * p.inputWidth + place.x;
      const uint64_t weights = describe(buffer + p.inputRows * p.inputWidth + place.column * (K ? K * K : DenseSteps));
      awaitPhase(full(ring), ring.parity);
      if constexpr (K > 0) {
        multiplyWindow<K, Padded>(p, sums, input, weights, corner.top - p.padding, corner.left - p.padding, round > 0);
      } else {
        multiplyDense(sums, input, weights, round > 0);
      }
      if (laneOfThread() == 0) arrive(empty(ring));
    }
#pragma unroll
    for (int i = 0; i < Quad * Span; i++) settle(sums[i / Span][i % Span]);
    storeQuad<K>(p, sums, biases, {slopes.x, slopes.y}, corner);
  }
}

template <int K, bool Padded, int Span>
DEVICE void wideLayer(const WideLayer& p) {
  const Ring ring{sharedAddress(sharedTiles + p.buffers * p.bufferTiles)};
  if (threadIdx.x < MaxBuffers) {
    const Ring own{ring.barriers, int(threadIdx.x)};
    initBarrier(full(own), 1);
    initBarrier(empty(own), Warps);
    publishBarriers();
  }
  __syncthreads();
  const int warp = __shfl_sync(AllLanes, threadIdx.x / Lanes, 0);
  if (warp >= Warps) {
    giveUpRegisters<FetchingRegisters>();
    if (warp == Warps) fetchPatches<K, Span>(p, ring);
  } else {
    claimRegisters<MultiplyingRegisters>();
    multiplyPatches<K, Padded, Span>(p, ring, p.places[warp]);
  }
}

#define WIDE_KERNELS(name, K, Padded)                                               \
  KERNEL_OF(HopperThreads, 1, name##By2, WideLayer) { wideLayer<K, Padded, 2>(p); } \
  KERNEL_OF(HopperThreads, 1, name##By4, WideLayer) { wideLayer<K, Padded, 4>(p); }

WIDE_KERNELS(wideDense, 0, false)
WIDE_KERNELS(wide3, 3, false)
WIDE_KERNELS(wide3Padded, 3, true)
WIDE_KERNELS(wide5, 5, false)
WIDE_KERNELS(wide5Padded, 5, true)
