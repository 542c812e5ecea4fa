import type { LoadSignal, LoadSnapshot } from '@crawlee/playwright';
import type { MemoryMonitor } from '../memory/monitor.ts';

const historyMs = 2000;

/**
 * Reports low memory to `AutoscaledPool`. It starts no further render while the latest sample is low, and lowers its
 * concurrency while `overloadedRatio` of the last `historyMs` was low.
 */
export function createMemorySignal(monitor: MemoryMonitor): LoadSignal {
  let snapshots: LoadSnapshot[] = [];
  const recordSnapshot = (): void => {
    const createdAt = new Date();
    snapshots = snapshots.filter((snapshot) => createdAt.getTime() - snapshot.createdAt.getTime() < historyMs);
    snapshots.push({ createdAt, isOverloaded: monitor.isLow });
  };
  return {
    name: 'availableMemory',
    overloadedRatio: 0.3,
    start: async () => void monitor.on('sampled', recordSnapshot),
    stop: async () => void monitor.off('sampled', recordSnapshot),
    // Crawlee passes a duration when it decides whether to start a task, and none when it scales.
    getSample: (durationMs) => (durationMs ? snapshots.slice(-1) : snapshots),
  };
}
