import * as z from 'zod';
import { validatePattern } from './frontier/patterns.ts';
import { maxJobPages } from './spec.ts';
import { createValidatedString } from '../core/validation.ts';

// Schemas of the job parameters that all API dialects share.

export const patternListSchema = z.array(createValidatedString(1000, validatePattern)).max(100);
export const pageCountSchema = z.int().min(1).max(maxJobPages);
export const urlListSchema = z.array(z.string()).min(1).max(maxJobPages);
export const sitemapModeSchema = z.enum(['include', 'skip', 'only']);
