/**
 * Gradient-boosted perfect binary trees of equal depth, so that child indexes are computed and not stored. Each tree
 * has `2 ** depth - 1` features and thresholds in breadth-first order, and `2 ** depth` leaves.
 */
export interface TreeEnsemble {
  depth: number;
  features: number[];
  thresholds: number[];
  leaves: number[];
}

/** Returns a function that computes the ensemble's log-odds for the feature row at `offset` in `values`. */
export function createPredictor(ensemble: TreeEnsemble): (values: Float32Array, offset: number) => number {
  const { depth } = ensemble;
  const features = Uint8Array.from(ensemble.features);
  const thresholds = Float32Array.from(ensemble.thresholds);
  const leaves = Float32Array.from(ensemble.leaves);
  const splitsPerTree = (1 << depth) - 1;
  const treeCount = features.length / splitsPerTree;
  const nodeIndexes = new Int32Array(treeCount);
  return (values, offset) => {
    nodeIndexes.fill(0);
    // Advance all trees one level at a time: these steps are independent, so the CPU pipelines them.
    for (let level = 0; level < depth; level++) {
      for (let treeIndex = 0; treeIndex < treeCount; treeIndex++) {
        const nodeIndex = nodeIndexes[treeIndex] as number;
        const splitIndex = treeIndex * splitsPerTree + nodeIndex;
        const value = values[offset + (features[splitIndex] as number)] as number;
        nodeIndexes[treeIndex] = 2 * nodeIndex + 1 + +(value > (thresholds[splitIndex] as number));
      }
    }
    let logOdds = 0;
    for (let treeIndex = 0; treeIndex < treeCount; treeIndex++)
      logOdds += leaves[treeIndex * (splitsPerTree + 1) + (nodeIndexes[treeIndex] as number) - splitsPerTree] as number;
    return logOdds;
  };
}

export function computeSigmoid(logOdds: number): number {
  return 1 / (1 + Math.exp(-logOdds));
}
