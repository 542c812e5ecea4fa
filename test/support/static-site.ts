import express from 'express';
import { startSite } from './site.ts';

/** Serves the static files in `directory`, following symbolic links. Returns the result of `startSite`. */
export function serveDirectory(directory, { delayMs = 0, host } = {}) {
  const staticHandler = express().use(express.static(directory));
  const delayedHandler = (req, res) => setTimeout(staticHandler, delayMs, req, res).unref();
  return startSite({ '*': delayMs ? delayedHandler : staticHandler }, { host });
}
