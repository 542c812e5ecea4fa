import type { RequestHandler } from 'express';
import { createFailure } from '../../core/failure.ts';
import { validateParams, validateStringParams } from '../../core/validation.ts';
import type { GatewayDependencies } from '../dependencies.ts';
import { createRequestFileUrlSigner } from '../files.ts';
import { createDisconnectSignal, getCaller, sendFailure } from '../middleware/http.ts';
import { buildSearchOptions } from './search-options.ts';
import { searchRequestSchema } from './search-request.ts';
import { serializeSearchOutput } from './search-serializer.ts';

export function createSearchHandler(gateway: GatewayDependencies): RequestHandler {
  return async (req, res) => {
    // Express routes HEAD to the GET handler, which would charge for results that the client never receives.
    if (req.method === 'HEAD')
      return sendFailure(res, createFailure('not_found', 'HEAD is not supported. Use GET or POST.'));
    const params =
      req.method === 'GET'
        ? validateStringParams(searchRequestSchema, req.query)
        : validateParams(searchRequestSchema, req.body ?? {});
    if (!params.ok) return sendFailure(res, params);
    const context = { caller: getCaller(res), signal: createDisconnectSignal(res) };
    const result = await gateway.searchService.searchWeb(context, buildSearchOptions(params.value));
    if (!result.ok) return sendFailure(res, result);
    res.json(serializeSearchOutput(params.value, result, createRequestFileUrlSigner(gateway, req)));
  };
}
