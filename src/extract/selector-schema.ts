import * as z from 'zod';
import { createValidatedString } from '../core/validation.ts';
import { validateSelector } from './selectors.ts';

export const selectorSchema = createValidatedString(1000, validateSelector);
export const selectorListSchema = z.array(selectorSchema).max(100);
