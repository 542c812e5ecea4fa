export function computePercentile(values: number[], fraction: number): number {
  return (
    values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * fraction))] ?? Number.NaN
  );
}

export function computeMedian(values: number[]): number {
  return computePercentile(values, 0.5);
}

/** Runs `operation` and returns its duration in milliseconds. */
export async function measureDurationMs(operation: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await operation();
  return performance.now() - startedAt;
}
