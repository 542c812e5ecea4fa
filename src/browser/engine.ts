import type { Page } from 'playwright-core';
import type { BrowserEngine } from '../core/page.ts';
import type { CdpSession } from './cdp/connection.ts';

/** A page in its own browser context, which shares no cookies, storage or cache with any other. */
export interface Target {
  /** Also the id of its main frame. */
  targetId: string;
  cdp: CdpSession;
  /** Set only if the target was created with `usesPlaywright`. */
  page?: Page;
  /** Disposes of the browser context. */
  close(): Promise<unknown>;
}

export interface BrowserProcess {
  pid: number;
  /** Whether the process runs pages. Killing it must close only their sessions, with `hasCrashed` set. */
  isRenderer: boolean;
}

/** A running browser. The pool depends on nothing else of a browser engine. */
export interface Browser {
  readonly engine: BrowserEngine;
  /** Resolves when the browser has exited, for any reason. */
  readonly exitPromise: Promise<void>;
  /** Leaves no browser context open if it rejects. */
  createTarget(usesPlaywright: boolean): Promise<Target>;
  listProcesses(): Promise<BrowserProcess[]>;
  /** Kills all of the browser's processes immediately. */
  kill(): void;
  /** Resolves when the browser has exited and its files are deleted. Idempotent. */
  close(): Promise<void>;
}

/** The browser of Crawlee's pool, which serves all accounts. */
export interface SharedBrowser extends Browser {
  /** Resolves to true when the browser responds, and to false if it exits first. */
  ping(): Promise<boolean>;
}

/** Starts a browser. Rejects with the browser's own error message. */
export type LaunchBrowser = () => Promise<Browser>;
