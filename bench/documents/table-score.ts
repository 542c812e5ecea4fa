// A variant of the adjacency relations of the ICDAR 2013 Table Competition that works on Markdown.

const normalizeCell = (text) => text.toLowerCase().replaceAll(/[^\p{L}\p{N}]/gu, '');

/** Returns the pipe tables of `markdown` as rows of cell texts, without HTML tags and link destinations. */
export function parseMarkdownTables(markdown) {
  return (markdown.match(/(?:^\|.*\n?)+/gm) ?? []).map((table) =>
    table
      .replaceAll(/(?<!\\)<\/?[a-z]+ ?\/?>|(?<=\])\([^)\s]*\)/g, '')
      .split('\n')
      .filter((line, index) => line && index !== 1)
      .map((line) => line.split(/(?<!\\)\|/).slice(1, -1)),
  );
}

/** Returns a reference table as rows of cell texts. A spanning cell is repeated at every position that it covers. */
export function expandSpans({ cells }) {
  const rows = [];
  for (const cell of cells) {
    for (let row = cell.row; row <= cell.end_row; row++) {
      rows[row] ??= [];
      for (let column = cell.column; column <= cell.end_column; column++) rows[row][column] = cell.text;
    }
  }
  return Array.from(rows, (row) => Array.from(row ?? [], (text) => text ?? ''));
}

/** Returns each table's distinct pairs of a cell and its nearest different, non-empty neighbor to the right and below. */
export function collectRelations(tables) {
  return tables.flatMap((table) => {
    const rows = table.map((row) => row.map(normalizeCell));
    const relations = new Set();
    for (const [rowIndex, row] of rows.entries()) {
      for (const [columnIndex, text] of row.entries()) {
        if (!text) continue;
        const isNeighbor = (other) => other && other !== text;
        const right = row.slice(columnIndex + 1).find(isNeighbor);
        const below = rows
          .slice(rowIndex + 1)
          .map((other) => other[columnIndex])
          .find(isNeighbor);
        if (right) relations.add(`${text} right ${right}`);
        if (below) relations.add(`${text} below ${below}`);
      }
    }
    return [...relations];
  });
}

/** Scores one document. `precision` is undefined if `markdown` has no table. */
export function scoreTables(markdown, referenceTables) {
  const actual = collectRelations(parseMarkdownTables(markdown));
  const expected = collectRelations(referenceTables.map(expandSpans));
  const unmatched = Map.groupBy(expected, (relation) => relation);
  const matchCount = actual.filter((relation) => unmatched.get(relation)?.pop()).length;
  return { precision: actual.length ? matchCount / actual.length : undefined, recall: matchCount / expected.length };
}

/** Averages the precision and recall of `scores` over documents, and returns them with their F1. */
export function computeMeanScores(scores) {
  const computeMean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
  const precision = computeMean(scores.map((score) => score.precision).filter((value) => value !== undefined));
  const recall = computeMean(scores.map((score) => score.recall));
  return { precision, recall, f1: (2 * precision * recall) / (precision + recall) };
}
