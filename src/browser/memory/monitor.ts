import { EventEmitter } from 'node:events';
import type { RendererTracker } from './renderer-tracker.ts';
import { getAllocatedBytes, type SystemMemory } from './usage.ts';

/** A page can allocate about 100 MB in this time. Outside Linux each sample spawns `ps`. */
const sampleIntervalMs = process.platform === 'linux' ? 50 : 250;
/** While there is room for two more pages at their limit, only one of this many samples is taken. */
const plentifulSampleRatio = 4;
/** While no render is active, only one of this many samples is taken. */
const idleSampleRatio = 20;
const reserveRatio = 0.2;
const maxReserveBytes = 768 * 2 ** 20;
/** Killing a smaller renderer would free too little. It is also the least that a new render is expected to need. */
const minVictimBytes = 64 * 2 ** 20;

export interface MemoryMonitorOptions {
  systemMemory: SystemMemory;
  maxPageBytes: number;
  listTrackers(): RendererTracker[];
  getActiveRenderCount(): number;
}

interface Renderer {
  tracker: RendererTracker;
  pid: number;
  bytes: number;
}

function sumBytes(renderers: Renderer[]): number {
  return renderers.reduce((sum, { bytes }) => sum + bytes, 0);
}

/** Enforces the memory limit of a page, detects low memory, and kills renderers before the kernel has to. */
export class MemoryMonitor
  extends EventEmitter<{
    /** `isLow` was updated. */
    sampled: [];
    /** This many renderers were killed because the available memory fell below the reserve. */
    preempted: [rendererCount: number];
  }>
  implements Disposable
{
  /** Whether another renderer as large as the largest one would leave less than the reserve. */
  isLow = false;
  /** The memory of all renderers, at the latest sample. */
  totalRendererBytes = 0;
  readonly #options: MemoryMonitorOptions;
  readonly #reserveBytes: number;
  readonly #timer = setInterval(() => void this.#takeSample(), sampleIntervalMs).unref();
  #tickCount = 0;
  #isPlentiful = false;

  constructor(options: MemoryMonitorOptions) {
    super();
    this.#options = options;
    this.#reserveBytes = Math.min(options.systemMemory.totalBytes * reserveRatio, maxReserveBytes);
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
  }

  async #takeSample(): Promise<void> {
    const { systemMemory, maxPageBytes } = this.#options;
    this.#tickCount++;
    if (this.#options.getActiveRenderCount() === 0 && this.#tickCount % idleSampleRatio !== 0) return;
    if (this.#isPlentiful && this.#tickCount % plentifulSampleRatio !== 0) return;
    const availableBytes = systemMemory.getAvailableBytes();
    this.#isPlentiful = availableBytes > this.#reserveBytes + 2 * maxPageBytes;

    const renderers = await this.#measureRenderers();
    this.totalRendererBytes = sumBytes(renderers);
    for (const { tracker, pid, bytes } of renderers) {
      if (bytes > maxPageBytes && !tracker.isKilled(pid)) tracker.killRenderer(pid, 'page_limit');
    }
    const lowThresholdBytes = this.#reserveBytes + Math.max(renderers[0]?.bytes ?? 0, minVictimBytes);
    this.isLow = availableBytes < lowThresholdBytes;
    if (availableBytes < this.#reserveBytes) this.#preemptRenderers(renderers, lowThresholdBytes - availableBytes);
    this.emit('sampled');
  }

  /** Returns the renderers of all browsers, largest first. */
  async #measureRenderers(): Promise<Renderer[]> {
    const rendererLists = await Promise.all(
      this.#options.listTrackers().map(async (tracker) => {
        tracker.refreshPids();
        return Array.from(await getAllocatedBytes(tracker.pids), ([pid, bytes]) => ({ tracker, pid, bytes }));
      }),
    );
    return rendererLists.flat().sort((a, b) => b.bytes - a.bytes);
  }

  /** Kills renderers until they free `requiredBytes`. The largest one is exempt, so that one render always completes. */
  #preemptRenderers(renderers: Renderer[], requiredBytes: number): void {
    const reason = this.#options.getActiveRenderCount() > 1 ? 'preempted' : 'out_of_memory';
    const liveRenderers = renderers.filter(({ tracker, pid }) => !tracker.isKilled(pid));
    let freedBytes = sumBytes(renderers) - sumBytes(liveRenderers);
    let killCount = 0;
    for (const { tracker, pid, bytes } of liveRenderers.slice(1)) {
      if (freedBytes >= requiredBytes || bytes < minVictimBytes) break;
      tracker.killRenderer(pid, reason);
      freedBytes += bytes;
      killCount++;
    }
    if (killCount > 0) this.emit('preempted', killCount);
  }
}
