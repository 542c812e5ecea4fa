import type { Content } from '../core/content.ts';
import { type ReadOptions, requiresBrowser } from '../core/options.ts';

export const prices = { static: 1, rendered: 2, map: 1, search: 1 } as const;

/** Returns the credits that a read reserves when it starts. */
export function getInitialReservation(options: ReadOptions): number {
  return requiresBrowser(options) ? getRenderReservation(options) : prices.static + (options.llm?.credits ?? 0);
}

/** Returns the total credits that a read reserves once it needs a browser. */
export function getRenderReservation({ llm }: Pick<ReadOptions, 'llm'>): number {
  return prices.rendered + (llm?.credits ?? 0);
}

/**
 * Returns the price of a rendered page. `staticContent` is present if the classifier chose the render, which then costs
 * the static price unless it added a word.
 */
export function calculateRenderCost(staticContent: Content | undefined, renderedContent: Content): number {
  const addedNoWords = staticContent && collectWords(renderedContent).isSubsetOf(collectWords(staticContent));
  return addedNoWords ? prices.static : prices.rendered;
}

function collectWords({ markdown }: Content): Set<string> {
  return new Set(markdown.match(/[\p{L}\p{N}]+/gu));
}
