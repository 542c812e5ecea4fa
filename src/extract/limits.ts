import { createFailure, type Failed } from '../core/failure.ts';

export const limits = {
  maxBytes: 50 * 1024 * 1024,
  /** Maximum number of element and text nodes in one page. */
  maxNodes: 2_000_000,
  /** Maximum nesting depth. Deeper elements become siblings, as they do in browsers. */
  maxDepth: 256,
};

export function createTooLargeFailure(): Failed {
  return createFailure(
    'unsupported_content',
    `The page is too large: its size exceeds the limit of ${limits.maxBytes / 1024 / 1024} MB.`,
  );
}

export function createTooManyNodesFailure(): Failed {
  return createFailure(
    'unsupported_content',
    `The page is too large: it exceeds the limit of ${limits.maxNodes} nodes.`,
  );
}
