import assert from 'node:assert/strict';
import { test } from 'node:test';
import { type LinkCandidate, LinkRanker } from '../../src/jobs/frontier/rank.ts';
import { maxRank } from '../../src/store/jobs.ts';

const createCandidate = ([path, text, context]: string[]): LinkCandidate => ({
  url: new URL(path, 'http://mill.test'),
  occurrences: [{ text, context }],
});

/**
 * Returns the paths of `links`, best rank first. The sort is stable, so each test lists the expected first path last.
 */
function rankPaths(instructions, links) {
  const ranks = new LinkRanker(instructions).rankCandidates(links.map(createCandidate), 1);
  assert.ok(ranks.every((rank) => Number.isInteger(rank) && rank >= 1 && rank <= maxRank));
  return links
    .map(([path], index) => ({ path, rank: ranks[index] }))
    .toSorted((left, right) => left.rank - right.rank)
    .map(({ path }) => path);
}

test('weights anchor text above the URL and the URL above context, and matches word stems', () => {
  const links = [
    ['/a', 'More'],
    ['/b', 'More', 'Grinding is slow. More'],
    ['/grinds', 'More'],
    ['/d', 'Grind'],
  ];
  assert.deepEqual(rankPaths('grinding', links), ['/d', '/grinds', '/b', '/a']);
});

test('a rare term has a higher weight than a common term', () => {
  const commonLinks = Array.from({ length: 20 }, (_, index) => [`/${index}`, 'Mill']);
  assert.equal(rankPaths('mill sluice', [...commonLinks, ['/rare', 'Sluice']])[0], '/rare');
});

test('links from a relevant parent page rank higher', () => {
  const getRankForParent = (title) =>
    new LinkRanker('sluice').rankCandidates([createCandidate(['/a', 'Next'])], 2, { title, markdown: title })[0];
  assert.ok(getRankForParent('The sluice') < getRankForParent('The barn'));
});

test('an index page ranks first if no link matches', () => {
  assert.equal(
    rankPaths('sluice', [
      ['/a', 'Barn'],
      ['/b', 'Table of contents'],
    ])[0],
    '/b',
  );
});

test('a link that matches only a negated term ranks last', () => {
  const links = [
    ['/blog/flour', 'Flour'],
    ['/blog/x', 'Fair'],
    ['/x', 'Fair'],
    ['/flour', 'Flour'],
  ];
  const rankedPaths = rankPaths('Flour, but not the blog', links);
  assert.deepEqual([rankedPaths[0], rankedPaths.at(-1)], ['/flour', '/blog/x']);
});

test('matches diacritics and CJK text, and accepts instructions without terms', () => {
  assert.equal(
    rankPaths('Mühlenräder', [
      ['/a', 'Korn'],
      ['/muhlenrader', 'Mehr'],
    ])[0],
    '/muhlenrader',
  );
  assert.equal(
    rankPaths('水車の修理について', [
      ['/a', '小麦粉'],
      ['/b', '修理方法'],
    ])[0],
    '/b',
  );
  assert.deepEqual(
    rankPaths('the ???', [
      ['/a%ZZ', 'A'],
      ['/b', 'B'],
    ]),
    ['/a%ZZ', '/b'],
  );
});
