// Where a stage's results go.
#pragma once

#include "activation.cuh"
#include "tensor.cuh"

enum SinkKind : int {
  ToTiles,   // FP16, for the next stage
  ToValues,  // floats, [slot][example][channel][y][x]
  ToLosses,  // doubles, [slot][example]; only for outputs that fit one tile
};

struct Sink {
  void* data;
  const void* answers;  // labels, as bytes for emitLosses and else as ints; or a regression's floats
  const int* numbers;   // for each example of the batch, its place among the answers
  SinkKind kind;
  int slotStride;  // in tiles, floats or doubles
  int channels, blocks, height, width;
  int examples;  // the last group may be partly empty
  int unused;
};

// emit stores a lane's chunk of a tile. A line is group * height + y.
DEVICE void emit(const Sink& sink, int slot, int line, int block, int x, const Values& values) {
  const size_t base = size_t(slot) * sink.slotStride;
  if (sink.kind == ToTiles) {
    Tile* tile = static_cast<Tile*>(sink.data) + base + (line * sink.blocks + block) * sink.width + x;
    tile->chunks[laneOfThread()] = narrow(values);
    return;
  }
  unsigned group = line;
  const int y = take(group, sink.height);
#pragma unroll
  for (int i = 0; i < 8; i++) {
    const Spot s = spot(laneOfThread(), i);
    const int example = group * Side + s.row, channel = block * Side + s.column;
    if (example < sink.examples && channel < sink.channels) {
      const size_t plane = size_t(example) * sink.channels + channel;
      static_cast<float*>(sink.data)[base + (plane * sink.height + y) * sink.width + x] = values.at[i];
    }
  }
}

// storeLoss stores log(sum(exp(logits))) - logits[label]; any NaN reaches the result.
template <typename Label>
DEVICE void storeLoss(const Sink& sink, int slot, int example, const float* logits) {
  const int classes = sink.channels * sink.height * sink.width;
  float top = logits[0], sum = 0;
#pragma unroll 1
  for (int i = 1; i < classes; i++) top = larger(top, logits[i]);
#pragma unroll 1
  for (int i = 0; i < classes; i++) sum += expf(logits[i] - top);
  const float loss = logf(sum) + (top - logits[static_cast<const Label*>(sink.answers)[sink.numbers[example]]]);
  static_cast<double*>(sink.data)[size_t(slot) * sink.slotStride + example] = loss;
}

// emitLosses stores the losses of a group whose logits are one tile. The whole warp calls it.
DEVICE void emitLosses(const Sink& sink, int slot, int group, const Values& logits, float* scratch) {
  const int lane = laneOfThread(), example = group * Side + lane;
  __syncwarp();
#pragma unroll
  for (int i = 0; i < 8; i++) scratch[spot(lane, i).row * Side + spot(lane, i).column] = logits.at[i];
  __syncwarp();
  if (lane < Side && example < sink.examples) storeLoss<uint8_t>(sink, slot, example, scratch + lane * Side);
}
