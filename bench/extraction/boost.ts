import { type TreeEnsemble, computeSigmoid } from '../../src/extract/main-content/tree-ensemble.ts';

export interface Example {
  row: Float32Array;
  /** From 0 to 1. */
  label: number;
  weight: number;
}

interface BoostOptions {
  treeCount: number;
  depth: number;
  learningRate: number;
}

const binCount = 32;
const l2Regularization = 1;
/** The weights of one page's blocks sum to about 1. */
const minLeafWeight = 0.15;
const minExampleWeight = 0.006;

/** Returns a seeded generator of numbers in [0, 1), which makes training deterministic. */
function createSeededRandom(state = 1): () => number {
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) | 0;
    return (state >>> 0) / 2 ** 32;
  };
}

/**
 * Fits gradient-boosted trees to logistic loss with Newton steps. Each tree uses a sample of the examples and features.
 */
export function trainEnsemble(allExamples: Example[], { treeCount, depth, learningRate }: BoostOptions): TreeEnsemble {
  const random = createSeededRandom();
  // Most blocks have one or two words. Subsample those below `minExampleWeight` and raise their weight to compensate.
  const examples = allExamples
    .filter(({ weight }) => random() * minExampleWeight < weight)
    .map((example) => ({ ...example, weight: Math.max(example.weight, minExampleWeight) }));
  const featureCount = examples[0]!.row.length;
  const quantileSample = examples.filter(({ weight }) => random() < weight * 10);
  const thresholdsByFeature = Array.from({ length: featureCount }, (_, feature) =>
    computeBinThresholds(quantileSample, feature),
  );
  // The predictor compares in single precision.
  const roundedThresholds = thresholdsByFeature.map((thresholds) => Float32Array.from(thresholds));
  const binnedRows = new Uint8Array(examples.length * featureCount);
  examples.forEach(({ row }, exampleIndex) => {
    for (let feature = 0; feature < featureCount; feature++) {
      const thresholds = roundedThresholds[feature]!;
      const value = row[feature]!;
      let bin = 0;
      for (let step = binCount / 2; step > 0; step >>= 1)
        if (bin + step <= thresholds.length && value > thresholds[bin + step - 1]!) bin += step;
      binnedRows[exampleIndex * featureCount + feature] = bin;
    }
  });

  const ensemble = { depth, features: [] as number[], thresholds: [] as number[], leaves: [] as number[] };
  const splitsPerTree = (1 << depth) - 1;
  const logOdds = new Float64Array(examples.length);
  const gradients = new Float64Array(examples.length);
  const hessians = new Float64Array(examples.length);
  const labels = Float64Array.from(examples, ({ label }) => label);
  const weights = Float64Array.from(examples, ({ weight }) => weight);
  const meanWeight = examples.reduce((sum, { weight }) => sum + weight, 0) / examples.length;
  for (let tree = 0; tree < treeCount; tree++) {
    const sample: number[] = [];
    for (let exampleIndex = 0; exampleIndex < examples.length; exampleIndex++) {
      const weight = weights[exampleIndex]!;
      // Importance sampling: a low-weight example is drawn less often, and its gradient is scaled up accordingly.
      const samplingProbability = Math.min(0.6, (0.4 * weight) / meanWeight);
      if (random() > samplingProbability) continue;
      const probability = computeSigmoid(logOdds[exampleIndex]!);
      gradients[exampleIndex] = ((labels[exampleIndex]! - probability) * weight) / samplingProbability;
      hessians[exampleIndex] = (probability * (1 - probability) * weight) / samplingProbability;
      sample.push(exampleIndex);
    }
    const columns = Int32Array.from([...thresholdsByFeature.keys()].filter(() => random() < 0.25));
    const features = new Int32Array(splitsPerTree);
    const splitBins = new Int32Array(splitsPerTree).fill(binCount);
    const leaves = new Float64Array(splitsPerTree + 1);
    const buildNodeHistogram = (exampleIndexes: Int32Array): Float64Array =>
      buildHistogram(exampleIndexes, columns, { binnedRows, featureCount, gradients, hessians });

    const growNode = (node: number, exampleIndexes: Int32Array, nodeHistogram: Float64Array): void => {
      let gradient = 0;
      let hessian = 0;
      for (let bin = 0; bin < binCount; bin++) {
        gradient += nodeHistogram[bin * 2]!;
        hessian += nodeHistogram[bin * 2 + 1]!;
      }
      if (node >= splitsPerTree) {
        leaves[node - splitsPerTree] = Number(((learningRate * gradient) / (hessian + l2Regularization)).toFixed(3));
        return;
      }
      let bestGain = gradient ** 2 / (hessian + l2Regularization);
      for (let column = 0; column < columns.length; column++) {
        let leftGradient = 0;
        let leftHessian = 0;
        for (let bin = 0; bin < thresholdsByFeature[columns[column]!]!.length; bin++) {
          leftGradient += nodeHistogram[(column * binCount + bin) * 2]!;
          leftHessian += nodeHistogram[(column * binCount + bin) * 2 + 1]!;
          if (leftHessian < minLeafWeight || hessian - leftHessian < minLeafWeight) continue;
          const gain =
            leftGradient ** 2 / (leftHessian + l2Regularization) +
            (gradient - leftGradient) ** 2 / (hessian - leftHessian + l2Regularization);
          if (gain > bestGain) {
            bestGain = gain;
            features[node] = columns[column]!;
            splitBins[node] = bin;
          }
        }
      }
      const leftCount = partitionExamples(
        exampleIndexes,
        binnedRows.subarray(features[node]),
        featureCount,
        splitBins[node]!,
      );
      const left = exampleIndexes.subarray(0, leftCount);
      const right = exampleIndexes.subarray(leftCount);
      // Build the histogram of the smaller child only, and derive the other by subtraction.
      const smallerHistogram = buildNodeHistogram(left.length < right.length ? left : right);
      for (let cell = 0; cell < nodeHistogram.length; cell++) nodeHistogram[cell]! -= smallerHistogram[cell]!;
      growNode(2 * node + 1, left, left.length < right.length ? smallerHistogram : nodeHistogram);
      growNode(2 * node + 2, right, left.length < right.length ? nodeHistogram : smallerHistogram);
    };
    const exampleIndexes = Int32Array.from(sample);
    growNode(0, exampleIndexes, buildNodeHistogram(exampleIndexes));

    for (let exampleIndex = 0; exampleIndex < examples.length; exampleIndex++) {
      let node = 0;
      while (node < splitsPerTree)
        node = 2 * node + 1 + Number(binnedRows[exampleIndex * featureCount + features[node]!]! > splitBins[node]!);
      logOdds[exampleIndex]! += leaves[node - splitsPerTree]!;
    }
    ensemble.features.push(...features);
    ensemble.thresholds.push(
      ...Array.from(features, (feature, node) => thresholdsByFeature[feature]![splitBins[node]!] ?? 1e9),
    );
    ensemble.leaves.push(...leaves);
  }
  return ensemble;
}

/** Returns the gradient and hessian sums for each bin of each of `columns`. */
function buildHistogram(
  exampleIndexes: Int32Array,
  columns: Int32Array,
  data: { binnedRows: Uint8Array; featureCount: number; gradients: Float64Array; hessians: Float64Array },
): Float64Array {
  const { binnedRows, featureCount, gradients, hessians } = data;
  const binSums = new Float64Array(columns.length * binCount * 2);
  for (let position = 0; position < exampleIndexes.length; position++) {
    const exampleIndex = exampleIndexes[position]!;
    const gradient = gradients[exampleIndex]!;
    const hessian = hessians[exampleIndex]!;
    for (let column = 0; column < columns.length; column++) {
      const cell = (column * binCount + binnedRows[exampleIndex * featureCount + columns[column]!]!) * 2;
      binSums[cell]! += gradient;
      binSums[cell + 1]! += hessian;
    }
  }
  return binSums;
}

/** Moves the examples whose bin is at most `bin` to the front of `exampleIndexes`, and returns their count. */
function partitionExamples(exampleIndexes: Int32Array, column: Uint8Array, featureCount: number, bin: number): number {
  let leftCount = 0;
  for (let position = 0; position < exampleIndexes.length; position++) {
    const exampleIndex = exampleIndexes[position]!;
    if (column[exampleIndex * featureCount]! > bin) continue;
    exampleIndexes[position] = exampleIndexes[leftCount]!;
    exampleIndexes[leftCount] = exampleIndex;
    leftCount++;
  }
  return leftCount;
}

/**
 * Returns thresholds that give the feature's minimum its own bin and split the rest into bins of about equal weight.
 */
function computeBinThresholds(sample: Example[], feature: number): number[] {
  const values = Float64Array.from(sample, ({ row }) => row[feature]!).sort();
  const upperValues = values.subarray(values.lastIndexOf(values[0]!));
  const thresholds = Array.from(
    { length: binCount - 1 },
    (_, bin) => upperValues[Math.floor((bin * upperValues.length) / (binCount - 1))]!,
  );
  return [...new Set(thresholds.map((threshold) => Number(threshold.toPrecision(3))))];
}
