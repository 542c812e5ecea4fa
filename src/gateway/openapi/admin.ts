import * as z from 'zod';
import {
  accountRequestSchema,
  grantRequestSchema,
  keyRequestSchema,
  limitsRequestSchema,
  revokeKeyRequestSchema,
  usageRequestSchema,
} from '../../accounts/account-service.ts';
import { accountResponseSchema, newKeyResponseSchema, usageResponseSchema } from '../../accounts/serializers.ts';
import { commonErrors } from './errors.ts';
import type { Section } from './operation.ts';
import { accountWithKeysSchema } from './reader.ts';

const createdAccountSchema = accountResponseSchema.extend({ key: newKeyResponseSchema.shape.key });
const grantResponseSchema = accountResponseSchema.extend({
  repeated: z.boolean().describe('True if a grant with this `id` already existed.'),
});

export const adminSection: Section = {
  name: 'Admin',
  description:
    'For the operator and its payment system. Requires the token in `LEAFMILL_ADMIN_TOKEN`, and returns 404 if ' +
    'that setting is unset.',
  security: 'adminToken',
  errors: [...commonErrors, 'not_found'],
  operations: [
    {
      id: 'createAccount',
      route: 'POST /admin/v1/accounts',
      summary: 'Create an account',
      body: accountRequestSchema,
      example: { name: 'research', credits: 1000 },
      responses: { 201: ['The account and its first key.', createdAccountSchema] },
      errors: ['conflict'],
    },
    {
      id: 'listAccounts',
      route: 'GET /admin/v1/accounts',
      summary: 'List accounts',
      responses: { 200: ['All accounts, sorted by name.', z.object({ accounts: z.array(accountResponseSchema) })] },
    },
    {
      id: 'getAccount',
      route: 'GET /admin/v1/accounts/{name}',
      summary: 'Get an account',
      responses: { 200: ['The account and its keys.', accountWithKeysSchema] },
    },
    {
      id: 'setLimits',
      route: 'PATCH /admin/v1/accounts/{name}',
      summary: 'Set limits',
      body: limitsRequestSchema,
      example: { concurrency: 25 },
      responses: { 200: ['The account.', accountResponseSchema] },
    },
    {
      id: 'grantCredits',
      route: 'POST /admin/v1/accounts/{name}/grants',
      summary: 'Grant credits',
      description: 'Idempotent by `id`. The same `id` with different `credits` returns 409 and adds no credits.',
      body: grantRequestSchema,
      example: { id: 'invoice-1042', credits: 5000 },
      responses: { 200: ['The account after the grant.', grantResponseSchema] },
      errors: ['conflict'],
    },
    {
      id: 'getUsage',
      route: 'GET /admin/v1/accounts/{name}/usage',
      summary: 'Get daily usage',
      query: usageRequestSchema,
      responses: { 200: ['The credits charged.', usageResponseSchema] },
    },
    {
      id: 'createKey',
      route: 'POST /admin/v1/accounts/{name}/keys',
      summary: 'Create a key',
      body: keyRequestSchema,
      example: { label: 'nightly import' },
      responses: { 201: ['The new key.', newKeyResponseSchema] },
    },
    {
      id: 'revokeKey',
      route: 'DELETE /admin/v1/accounts/{name}/keys/{id}',
      summary: 'Revoke a key',
      query: revokeKeyRequestSchema,
      responses: { 200: ['The account and its keys.', accountWithKeysSchema] },
    },
  ],
};
