import type { Metrics, Stage } from '../core/metrics.ts';

/** Tracks a task's current pipeline stage, and records each stage's duration. */
export class StageTimer implements Disposable {
  readonly #metrics: Metrics | undefined;
  #stage: Stage | undefined;
  #stageStartedAt = 0;

  constructor(metrics: Metrics | undefined) {
    this.#metrics = metrics;
  }

  /** Ends the current stage and starts `stage`. */
  startStage(stage: Stage | undefined): void {
    const now = performance.now();
    if (this.#stage) this.#metrics?.recordStage(this.#stage, now - this.#stageStartedAt);
    this.#stage = stage;
    this.#stageStartedAt = now;
  }

  /** Counts a timeout against the current stage. */
  recordTimeout(): void {
    if (this.#stage) this.#metrics?.recordTimeout(this.#stage);
  }

  [Symbol.dispose](): void {
    this.startStage(undefined);
  }
}
