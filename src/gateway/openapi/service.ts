import * as z from 'zod';
import type { Section } from './operation.ts';
import { binarySchema } from './reader.ts';

const htmlContent = { 'text/html': z.string() };
const healthSchema = z.object({ status: z.string(), reason: z.string().optional() });

export const serviceSection: Section = {
  name: 'Service',
  description: 'These routes require no API key.',
  operations: [
    {
      id: 'getFile',
      route: 'GET /files/{folder}/{name}',
      summary: 'Get a screenshot or printed PDF',
      description: 'Responses contain the complete signed URL, which is valid for 24 hours.',
      query: z.object({ expires: z.int(), signature: z.string() }),
      responses: {
        200: ['The file.', { 'image/png': binarySchema, 'image/jpeg': binarySchema, 'application/pdf': binarySchema }],
      },
      errors: ['not_found'],
    },
    {
      id: 'health',
      route: 'GET /healthz',
      summary: 'Check liveness',
      responses: { 200: ['The process is running.', healthSchema] },
    },
    {
      id: 'readiness',
      route: 'GET /readyz',
      summary: 'Check readiness',
      responses: {
        200: ['The process is ready.', healthSchema],
        503: ['The process is not ready. `reason` gives the cause.', healthSchema],
      },
    },
    {
      id: 'metrics',
      route: 'GET /metrics',
      summary: 'Get metrics',
      responses: { 200: ['Metrics in the Prometheus text format.', { 'text/plain': z.string() }] },
    },
    {
      id: 'bot',
      route: 'GET /bot',
      summary: 'Get the crawler information page',
      responses: { 200: ['The page for site owners that the User-Agent header links to.', htmlContent] },
    },
    {
      id: 'home',
      route: 'GET /',
      summary: 'Redirect to the dashboard',
      responses: { 302: ['A redirect to `/dashboard`.'] },
    },
    {
      id: 'dashboard',
      route: 'GET /dashboard',
      summary: 'Open the dashboard',
      responses: { 200: ['The page.', htmlContent] },
    },
    {
      id: 'dashboardFile',
      route: 'GET /dashboard/{file}',
      summary: 'Get a dashboard asset',
      responses: {
        200: [
          'The file.',
          { 'text/javascript': binarySchema, 'text/css': binarySchema, 'image/svg+xml': binarySchema },
        ],
      },
      errors: ['not_found'],
    },
    { id: 'docs', route: 'GET /docs', summary: 'Read this reference', responses: { 200: ['This page.', htmlContent] } },
    {
      id: 'openapi',
      route: 'GET /openapi.json',
      summary: 'Get this reference as OpenAPI',
      responses: { 200: ['An OpenAPI 3.1 document.', z.record(z.string(), z.unknown())] },
    },
  ],
};
