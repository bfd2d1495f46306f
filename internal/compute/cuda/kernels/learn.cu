// Moves a Gaussian distribution by weighted sums of the noise that its samples were drawn with.
// It mirrors package gaussian to the bit. A thread takes one coordinate, and draws that noise again.
#include "noise.cuh"

struct Direction {
  Stream noise;
  float meanWeight, deviationWeight;
};

enum class Rule { Linear, Exponential, CovariancePath, StepPath };

struct Rates {
  float keep, mean, deviation;
  float forget1, forget2, unbias1, unbias2, epsilon;  // Adam's
  float scale, pathKeep, pathGain, path;
  Rule rule;
};

struct Learning {
  float *mean, *deviation;
  float *moment1, *moment2;  // null without Adam
  const float* unit;
  float *stepPath, *covariancePath;
  const Direction* directions;
  int dim, count;
  Quantile quantile;
  Rates rates;
  float limit;
};

DEVICE float adamStep(const Learning& p, uint32_t i, float gradient) {
  const Rates& r = p.rates;
  const float moment1 = addProduct(p.moment1[i], r.forget1, gradient - p.moment1[i]);
  const float moment2 = addProduct(p.moment2[i], r.forget2, addProduct(-p.moment2[i], gradient, gradient));
  p.moment1[i] = moment1;
  p.moment2[i] = moment2;
  return __fmul_rn(moment1, r.unbias1) / __fadd_rn(__fsqrt_rn(__fmul_rn(moment2, r.unbias2)), r.epsilon);
}

DEVICE float follow(const Rates& r, float path, float drift) {
  return addProduct(__fmul_rn(r.pathKeep, path), r.pathGain, drift);
}

DEVICE float taylorExp(float x) {
  float root = 1;
#pragma unroll 1
  for (int k = 12; k > 0; k--) root = addProduct(1, root, x / float(2 * k));
  return __fmul_rn(root, root);
}

DEVICE float deviationFactor(const Learning& p, uint32_t i, float drift, float widening) {
  const Rates& r = p.rates;
  const float change = __fmul_rn(r.deviation, widening);
  if (r.rule == Rule::Exponential) return taylorExp(fminf(fmaxf(change, -2), 2));
  if (r.rule == Rule::Linear) return fminf(fmaxf(__fadd_rn(1, change), 0.5f), 2);
  const float path = follow(r, p.covariancePath[i], drift);
  const float square = __fadd_rn(1, addProduct(change, r.path, addProduct(-1, path, path)));
  const float factor = __fsqrt_rn(fmaxf(square, 0x1p-20f));
  p.covariancePath[i] = path / factor;
  return factor;
}

KERNEL(learn, Learning) {
  const uint32_t i = blockIdx.x * Threads + threadIdx.x;
  if (i >= uint32_t(p.dim)) return;
  float drift = 0, widening = 0;
#pragma unroll 4
  for (int k = 0; k < p.count; k++) {
    const Direction direction = p.directions[k];
    const float z = normal(p.quantile, direction.noise, i);
    drift = addProduct(drift, direction.meanWeight, z);
    widening = addProduct(widening, direction.deviationWeight, addProduct(-1, z, z));
  }
  if (p.rates.rule == Rule::StepPath) {
    p.stepPath[i] = follow(p.rates, p.stepPath[i], drift);
    return;
  }
  const float deviation = p.deviation[i];
  const float step = p.moment1 ? __fmul_rn(adamStep(p, i, drift), p.unit[i]) : __fmul_rn(drift, deviation);
  const float mean = addProduct(__fmul_rn(p.rates.keep, p.mean[i]), p.rates.mean, step);
  const float factor = __fmul_rn(deviationFactor(p, i, drift, widening), p.rates.scale);
  p.mean[i] = fminf(fmaxf(mean, -p.limit), p.limit);
  p.deviation[i] = fminf(__fmul_rn(deviation, factor), 2 * p.limit);
}
