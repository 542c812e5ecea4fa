import { Router } from 'express';
import type { GatewayDependencies } from '../dependencies.ts';
import { getBaseUrl } from '../middleware/http.ts';
import { createHtmlPageHandler } from '../static-page.ts';
import { renderDocsPage } from './docs-page.ts';
import { type OpenApiDocument, buildOpenApiDocument } from './document.ts';

export function createOpenApiRouter({ publicUrl }: GatewayDependencies): Router {
  let cachedDocument: OpenApiDocument | undefined;
  const getDocument = (): OpenApiDocument => {
    cachedDocument ??= buildOpenApiDocument();
    return cachedDocument;
  };
  const docsHandler = createHtmlPageHandler(() => renderDocsPage(getDocument()));

  return Router()
    .get('/openapi.json', (req, res) => res.json({ ...getDocument(), servers: [{ url: getBaseUrl(req, publicUrl) }] }))
    .get('/docs', docsHandler);
}
