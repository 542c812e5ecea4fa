import type { Node } from '../html/tree.ts';
import type { Part } from './archive.ts';
import { buildElement, buildTable } from './blocks.ts';
import { formatNumber } from './cell-format.ts';
import { findChild, findElement, findElements, getText } from './xml.ts';

/** Returns the branch of an `mc:AlternateContent` element to read: the first with text or a chart, or else the last. */
export function selectAlternative({ children }: Node): Node | undefined {
  return (
    children.find((branch) => findElements(branch, 't', 'chart', 'relIds').length > 0) ??
    children.findLast(({ tag }) => tag !== '#text')
  );
}

const readDrawingText = (node: Node | undefined): string =>
  findElements(node, 'p')
    .map((paragraph) => findElements(paragraph, 't').map(getText).join(''))
    .join(' ')
    .trim();

/** Converts a reference to a chart (`c:chart`) or to a SmartArt diagram (`dgm:relIds`) to blocks. */
export function convertGraphic({ tag, attrs }: Node, { archive, relationships }: Part): Node[] {
  const root = archive.readOptionalXml(relationships.get(tag === 'chart' ? attrs.id : attrs.dm)?.target);
  if (tag === 'chart') return convertChart(root, (cellCount) => archive.consumeBudget(cellCount * 40));
  return [
    buildElement(
      'ul',
      findElements(root, 'pt').map((point) => buildElement('li', [readDrawingText(point)])),
    ),
  ];
}

/** Converts a chart to its title and a table of its cached values, with a column per series. */
function convertChart(root: Node, countCells: (cellCount: number) => void): Node[] {
  const readPoints = (source: Node | undefined): Map<number, string> => {
    const formatCode = findElement(source, 'formatCode');
    return new Map(
      findElements(findElement(source, 'lvl') ?? source, 'pt').map((point) => {
        const text = getText(findChild(point, 'v'));
        const isNumber = formatCode && text !== '' && Number.isFinite(Number(text));
        return [Number(point.attrs.idx), isNumber ? formatNumber(Number(text), getText(formatCode)) : text];
      }),
    );
  };
  const title = buildElement('p', [readDrawingText(findChild(root, 'chart', 'title'))]);
  const allSeries = findElements(root, 'ser');
  const columns = allSeries.flatMap((series, index) => {
    const name = getText(findElement(findChild(series, 'tx'), 'v'));
    // The series of a scatter chart each have their own x values.
    const labels = findChild(series, 'xVal') ?? (index === 0 ? findChild(series, 'cat') : undefined);
    const values = { name, points: readPoints(findChild(series, 'val') ?? findChild(series, 'yVal')) };
    return labels ? [{ name: '', points: readPoints(labels) }, values] : [values];
  });
  const indices = [...new Set(columns.flatMap(({ points }) => [...points.keys()]))].sort((a, b) => a - b);
  if (indices.length === 0) return [title];
  countCells(indices.length * columns.length);
  const rows = [
    columns.map(({ name }) => name),
    ...indices.map((index) => columns.map(({ points }) => points.get(index) ?? '')),
  ];
  return [
    title,
    buildTable(
      rows.map((row) => row.map((text) => buildElement('td', [text]))),
      true,
    ),
  ];
}
