import * as z from 'zod';
import {
  domainListSchema,
  searchLanguageSchema,
  searchLimitSchema,
  searchQuerySchema,
  timeRangeSchema,
} from '../../providers/search-fields.ts';
import { searchCategories } from '../../providers/searxng-client.ts';
import { pageFields, validatePageFields } from './read-request.ts';

const { headers: _headers, actions: _actions, ...searchPageFields } = pageFields;

export const searchRequestSchema = z.strictObject({
  query: searchQuerySchema.describe('The search terms.'),
  limit: searchLimitSchema.default(10).describe('The maximum number of results.'),
  category: z.enum(searchCategories).default('web').describe('What to search for.'),
  language: searchLanguageSchema.optional().describe('The language of the results, such as `en` or `de-CH`.'),
  time_range: timeRangeSchema.optional().describe('Only results from this period.'),
  include_domains: domainListSchema.default([]).describe('Only results on these hosts and their subdomains.'),
  exclude_domains: domainListSchema.default([]).describe('No results on these hosts and their subdomains.'),
  timeout: z.number().positive().max(300).default(60).describe('Seconds for the search and all of its reads.'),
  read: z
    .strictObject(searchPageFields)
    .superRefine(validatePageFields)
    .optional()
    .describe('Also read each result, with these parameters of a read. `{}` uses their defaults.'),
});

export type SearchParams = z.output<typeof searchRequestSchema>;
