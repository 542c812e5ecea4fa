import { unescape } from 'node:querystring';
import { mapInSteps, runWithYields } from '../../core/iteration.ts';
import { createTermMatcher, extractTerms } from './terms.ts';

/** Sorts `links` by the summed inverse document frequency of the `search` terms in their URL or title, descending. */
export async function sortLinksByRelevance<Link extends { url: string; title?: string }>(
  links: Link[],
  search: string,
): Promise<Link[]> {
  const terms = extractTerms(search);
  const matchTerms = createTermMatcher(terms);
  const strengthsByLink = await runWithYields(
    mapInSteps(
      links,
      ({ url, title = '' }) => matchTerms(`${unescape(url.slice(url.indexOf('//')))} ${title}`).strengths,
    ),
  );
  const weights = terms.map(({ isPositive }, termIndex) => {
    const matchCount = strengthsByLink.filter((strengths) => strengths[termIndex]! > 0).length;
    return (isPositive ? 1 : -1) * Math.log(1 + links.length / (matchCount + 1));
  });
  const scores = strengthsByLink.map((strengths) =>
    strengths.reduce((sum, strength, termIndex) => sum + strength * weights[termIndex]!, 0),
  );
  return [...links.keys()].sort((left, right) => scores[right]! - scores[left]!).map((index) => links[index]!);
}
