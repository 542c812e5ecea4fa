import type { RequestHandler } from 'express';
import { createFailure, type Result, createTimeoutFailure } from '../../core/failure.ts';
import { sortLinksByRelevance } from '../../extract/relevance/link-search.ts';
import { defaultPaging, followResults, readResults, type SiteMap } from '../../jobs/results.ts';
import type { Caller } from '../../store/accounts.ts';
import type { GatewayDependencies } from '../dependencies.ts';
import { getCaller, createDisconnectSignal } from '../middleware/http.ts';
import { validateParams } from '../../core/validation.ts';
import { countryWarning } from './document.ts';
import { getStopMessage, sendError } from './errors.ts';
import { mapRequestSchema, buildMapPlan } from './job-request.ts';
import { defaultScrapeOptions, buildReadOptions } from './scrape-request.ts';

/** Extra time after `timeout` for a map job to store its partial result. The SDKs wait 5 s beyond `timeout`. */
const timeoutMarginMs = 3000;

export function createMapHandler(gateway: GatewayDependencies): RequestHandler {
  return async (req, res) => {
    const params = validateParams(mapRequestSchema, req.body ?? {});
    if (!params.ok) return sendError(res, params);
    const { search, limit, timeout, location } = params.value;
    const signal = AbortSignal.any([createDisconnectSignal(res), AbortSignal.timeout(timeout + timeoutMarginMs)]);
    const options = buildReadOptions({ ...defaultScrapeOptions, timeout, location });
    const startResult = await gateway.jobService.createJob(getCaller(res), {
      plan: buildMapPlan(params.value),
      options,
    });
    if (!startResult.ok) return sendError(res, startResult);
    const mapResult = await waitForMap(gateway, getCaller(res), startResult.id, signal);
    if (!mapResult.ok) return sendError(res, mapResult);

    const { links, complete: isComplete } = mapResult.map;
    const warnings: string[] = [];
    if (!isComplete && links.length < limit) {
      warnings.push(
        `The map is incomplete: a sitemap or page could not be read, or it reached the timeout (${timeout} ms) or the page limit.`,
      );
    }
    if (location?.country) warnings.push(countryWarning);
    res.json({
      success: true,
      id: startResult.id,
      links: (search ? await sortLinksByRelevance(links, search) : links)
        .slice(0, limit)
        .map(({ url, title }) => ({ url, title })),
      warning: warnings.join(' ') || undefined,
    });
  };
}

/** Waits for the map job's result. If `signal` aborts first, cancels the job, which is then not charged. */
async function waitForMap(
  { store, jobService, shutdownSignal }: GatewayDependencies,
  caller: Caller,
  jobId: string,
  signal: AbortSignal,
): Promise<Result<{ map: SiteMap }>> {
  const statusOnlyPaging = { ...defaultPaging, cursor: Infinity };
  for await (const { job } of followResults(store, jobId, statusOnlyPaging, signal)) {
    // Stop waiting for an unclaimed job during shutdown: this process may have been the only worker.
    if (shutdownSignal.aborted && job.running === 0) break;
  }
  const cancelResult = await jobService.cancelJob(caller, jobId);
  if (!cancelResult.ok) return cancelResult;
  const { job } = cancelResult;
  const [result] = (await readResults(store, job, defaultPaging)).results;
  if (result && 'map' in result) return { ok: true, map: result.map };
  if (result && 'failure' in result) return { ok: false, failure: result.failure };
  if (job.reason === 'insufficient_credits')
    return createFailure(job.reason, 'Insufficient credits: a map costs 1 credit.');
  if (signal.aborted) return createTimeoutFailure('mapping the site');
  return createFailure('overloaded', `${getStopMessage(job)} Retry the request.`);
}
