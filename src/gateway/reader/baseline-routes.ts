import { type Request, type RequestHandler, Router } from 'express';
import { createFailure } from '../../core/failure.ts';
import type { GatewayDependencies } from '../dependencies.ts';
import { getCaller, sendFailure } from '../middleware/http.ts';
import { serializeBaseline } from './job-serializer.ts';

/** Creates the routes that list and delete the caller's change tracking baselines. */
export function createBaselineRouter(
  { store: { baselines } }: GatewayDependencies,
  requireApiKey: RequestHandler,
): Router {
  return Router()
    .get('/baselines', requireApiKey, async (_req, res) => {
      res.json({ baselines: (await baselines.listBaselines(getCaller(res).account)).map(serializeBaseline) });
    })
    .delete('/baselines/:name', requireApiKey, async ({ params: { name } }: Request<{ name: string }>, res) => {
      if (!(await baselines.deleteBaseline(getCaller(res).account, name)))
        return sendFailure(res, createFailure('not_found', `There is no baseline named ${JSON.stringify(name)}.`));
      res.json({ name, deleted: true });
    });
}
