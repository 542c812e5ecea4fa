import { domainToASCII } from 'node:url';
import * as z from 'zod';
import { timeRanges } from './searxng-client.ts';

// Schemas of the search parameters that all APIs share.

export const searchQuerySchema = z.string().trim().min(1).max(500);
export const searchLimitSchema = z.int().min(1).max(100);
export const timeRangeSchema = z.enum(timeRanges);
export const searchLanguageSchema = z
  .string()
  .regex(/^[a-z]{2,3}(?:-[a-zA-Z]{2})?$/, 'must be a language code such as en or de-CH');
export const domainListSchema = z
  .array(
    z
      .string()
      .max(253)
      .regex(/^[\p{L}\p{M}\p{N}_-]+(?:\.[\p{L}\p{M}\p{N}_-]+)*$/u, 'must be a host name such as example.com')
      .overwrite((domain) => domainToASCII(domain) || domain),
  )
  .max(20);
