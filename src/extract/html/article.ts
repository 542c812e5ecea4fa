import { loadModule } from '../load-module.ts';
import { parseHtml } from './parse.ts';
import { serializeHtml } from './serialize.ts';
import { setElementTraits } from './traits.ts';
import { computeTextSizes, type Node, walkElements } from './tree.ts';
import { convertMathElement } from './math.ts';

/** Returns the article that Mozilla Readability extracts from `root`, or `root` if it finds none. */
export function extractArticle(root: Node): Node {
  const { document } = loadModule('linkedom').parseHTML(serializeHtml(root));
  const { Readability } = loadModule('@mozilla/readability');
  const article = parseHtml(new Readability(document, { keepClasses: true }).parse()?.content ?? '');
  if (!article) return root;
  walkElements(article, (node) => {
    setElementTraits(node);
    convertMathElement(node);
  });
  computeTextSizes(article);
  return article.size > 0 ? article : root;
}
