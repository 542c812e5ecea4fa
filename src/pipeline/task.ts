import type { TaskRun } from '../queue/task-runner.ts';

/** The result of a job's page whose host has no free slot. It is no failure: the page returns to its queue. */
export interface HostBusy {
  ok: false;
  failure?: undefined;
  /** The URL that could not be requested. */
  busyUrl: string;
}

/** A leased page, as the pipeline sees it. `Busy` is `HostBusy` for a job's page, and `never` for a single read. */
export interface Task<Busy = never> extends TaskRun {
  token: string;
  account: string;
  /** The blob prefix of its screenshots and printed PDFs. */
  blobPrefix: string;
  /** The total credits to reserve for a render. */
  renderReservation: number;
  /** Wraps each wait for a host slot or a browser. For a job's page it suspends the deadline and frees the worker's slot. */
  waitWithoutSlot<T>(wait: () => Promise<T>): Promise<T>;
  /** Present for a job's page, which can return to its queue. */
  requeueOptions?: {
    /** The redirect target at which the previous attempt found its host busy. */
    resumeUrl?: string;
    shutdownSignal: AbortSignal;
    createBusyResult(url: URL): Busy;
  };
}
