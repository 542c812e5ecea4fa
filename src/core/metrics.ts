import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { failures, type Result } from './failure.ts';
import { type BrowserEngine, browserEngines, type Page } from './page.ts';
import { listWarnings, warningCodes } from './warning.ts';

type GaugeValue = number | Record<string, number>;

const stages = ['account_slot', 'robots', 'host_slot', 'fetch', 'extract', 'render'] as const;

/** A step of the page pipeline. */
export type Stage = (typeof stages)[number];

const retirementReasons = ['max_pages', 'crash', 'hang'] as const;

/** Why a browser was replaced. */
export type RetirementReason = (typeof retirementReasons)[number];

const fallbackReasons = [
  'options',
  'known_site',
  'script_error',
  'unsupported_feature',
  'scroll_dependent',
  'incomplete',
  'timeout',
  'failure',
] as const;

/** Why Chromium rendered a page although Lightpanda is enabled. */
export type FallbackReason = (typeof fallbackReasons)[number];

const durationBucketsSeconds = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];

/** The process's Prometheus metrics. No label is a URL, a host, an account or a key. */
export class Metrics {
  readonly registry = new Registry();
  readonly #pages = this.#createCounter(
    'pages_total',
    'Finished pages, by outcome: ok or an error code.',
    'kind',
    'outcome',
  );
  readonly #searches = this.#createCounter(
    'searches_total',
    'Finished searches, by outcome: ok or an error code.',
    'outcome',
  );
  readonly #credits = this.#createCounter('credits_total', 'Credits charged.');
  readonly #timeouts = this.#createCounter('timeouts_total', 'Reads that timed out, by pipeline stage.', 'stage');
  readonly #decisions = this.#createCounter(
    'classifier_decisions_total',
    'Render decisions, by path and reason.',
    'path',
    'reason',
  );
  readonly #warnings = this.#createCounter('warnings_total', 'Warnings on successful pages, by code.', 'code');
  readonly #restarts = this.#createCounter(
    'browser_restarts_total',
    'Restarts of Chromium after it exited unexpectedly.',
  );
  readonly #retirements = this.#createCounter('browser_retirements_total', 'Browsers replaced, by reason.', 'reason');
  readonly #renders = this.#createCounter('renders_total', 'Pages that a browser captured, by engine.', 'engine');
  readonly #fallbacks = this.#createCounter(
    'engine_fallbacks_total',
    'Renders passed from Lightpanda to Chromium, by reason.',
    'reason',
  );
  readonly #pageSeconds = this.#createHistogram('page_seconds', 'Duration of successful reads.', 'kind', 'path');
  readonly #stageSeconds = this.#createHistogram('stage_seconds', 'Duration of each pipeline stage.', 'stage');

  constructor() {
    collectDefaultMetrics({ register: this.registry });
    // Initialize every series to 0. Otherwise `rate` misses its first increment.
    const outcomes = ['ok', ...Object.keys(failures)];
    for (const outcome of outcomes) this.#searches.inc({ outcome }, 0);
    for (const kind of ['single', 'job']) {
      for (const outcome of outcomes) this.#pages.inc({ kind, outcome }, 0);
      for (const path of ['static', 'rendered', 'cache']) this.#pageSeconds.zero({ kind, path });
    }
    for (const code of warningCodes) this.#warnings.inc({ code }, 0);
    for (const reason of retirementReasons) this.#retirements.inc({ reason }, 0);
    for (const engine of browserEngines) this.#renders.inc({ engine }, 0);
    for (const reason of fallbackReasons) this.#fallbacks.inc({ reason }, 0);
    for (const stage of stages) {
      this.#timeouts.inc({ stage }, 0);
      this.#stageSeconds.zero({ stage });
    }
  }

  recordPage(
    kind: 'single' | 'job',
    result: Result<{ credits: number; page: Partial<Page> }>,
    elapsedMs: number,
  ): void {
    this.#pages.inc({ kind, outcome: result.ok ? 'ok' : result.failure.code });
    if (!result.ok) return;
    this.#credits.inc(result.credits);
    const { content } = result.page;
    for (const { code } of content ? listWarnings(content) : []) this.#warnings.inc({ code });
    const readPath = result.page.rendered ? 'rendered' : 'static';
    this.#pageSeconds.observe({ kind, path: result.page.cachedAt ? 'cache' : readPath }, elapsedMs / 1000);
  }

  recordSearch(result: Result<{ credits: number }>): void {
    this.#searches.inc({ outcome: result.ok ? 'ok' : result.failure.code });
    if (result.ok) this.#credits.inc(result.credits);
  }

  recordStage(stage: Stage, elapsedMs: number): void {
    this.#stageSeconds.observe({ stage }, elapsedMs / 1000);
  }

  recordTimeout(stage: Stage): void {
    this.#timeouts.inc({ stage });
  }

  recordRenderDecision(path: 'static' | 'rendered', reason: string): void {
    this.#decisions.inc({ path, reason });
  }

  recordRender(engine: BrowserEngine): void {
    this.#renders.inc({ engine });
  }

  recordEngineFallback(reason: FallbackReason): void {
    this.#fallbacks.inc({ reason });
  }

  recordBrowserRetirement(reason: RetirementReason): void {
    this.#retirements.inc({ reason });
    if (reason !== 'max_pages') this.#restarts.inc();
  }

  /** Registers a gauge that calls `getValue` at each scrape. With `label`, `getValue` returns a value per label value. */
  addGauge(name: string, help: string, getValue: () => GaugeValue | Promise<GaugeValue>, label?: string): void {
    const gauge: Gauge = new Gauge({
      ...this.#buildConfig(name, help, label ? [label] : []),
      async collect() {
        const value = await getValue();
        gauge.reset();
        if (typeof value === 'number') gauge.set(value);
        else for (const [labelValue, seriesValue] of Object.entries(value)) gauge.labels(labelValue).set(seriesValue);
      },
    });
  }

  #createCounter(name: string, help: string, ...labels: string[]): Counter {
    return new Counter(this.#buildConfig(name, help, labels));
  }

  #createHistogram(name: string, help: string, ...labels: string[]): Histogram {
    return new Histogram({ ...this.#buildConfig(name, help, labels), buckets: durationBucketsSeconds });
  }

  #buildConfig(
    name: string,
    help: string,
    labelNames: string[],
  ): { name: string; help: string; labelNames: string[]; registers: Registry[] } {
    return { name: `leafmill_${name}`, help, labelNames, registers: [this.registry] };
  }
}
