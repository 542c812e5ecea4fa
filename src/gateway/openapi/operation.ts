import type * as z from 'zod';
import type { errorSchema } from './reader-responses.ts';

export type ErrorCode = z.output<typeof errorSchema>['code'];

/** A schema for JSON, or one for each media type. */
export type Content = z.ZodType | Record<string, z.ZodType>;

export interface Operation {
  id: string;
  /** Such as `GET /api/v1/jobs/{id}`. */
  route: string;
  summary: string;
  description?: string;
  query?: z.ZodType;
  /** Request header descriptions, keyed by header name. */
  headers?: Record<string, string>;
  body?: Content;
  /** An example of the JSON body, or of the query if the operation has no body. */
  example?: object;
  /** The description and content of each response, keyed by HTTP status. */
  responses: Record<number, [description: string, content?: Content]>;
  /** Error codes in addition to the section's `errors`. */
  errors?: ErrorCode[];
}

/** The operations of one API, grouped under one OpenAPI tag. */
export interface Section {
  name: string;
  description: string;
  security?: 'apiKey' | 'adminToken';
  /** Error codes that every operation in the section can return. */
  errors?: ErrorCode[];
  /** Replaces the responses generated from `errors`, for an API with its own error format. */
  errorResponses?: Operation['responses'];
  operations: Operation[];
}
