import { parseRequestUrl } from '../../net/url.ts';
import type { HandlerResult, RequestContext } from './request-handler.ts';

export async function handleBatchRequest({
  request,
  options,
  pipeline,
  keyring,
}: RequestContext): Promise<HandlerResult> {
  const target = parseRequestUrl(
    request.encryptedUrl ? keyring.decryptJson<string>(request.encryptedUrl) : request.url,
  );
  if (!target.ok) return target;
  const result = await pipeline.readPage(target.url, options);
  if (!result.ok) return result;
  return { ok: true, body: { page: result.page }, credits: result.credits, baselineUpdate: result.baselineUpdate };
}
