import { blockTags, findDescendant, headingTags, Node, createTextNode } from '../html/tree.ts';
import { toText } from './text.ts';

interface TableParts {
  rows: Node[][];
  /** The caption and any other content outside the cells. */
  nonCellNodes: Node[];
  hasTableHead: boolean;
}

const isCell = ({ tag }: Node): boolean => tag === 'td' || tag === 'th';

export function getTableParts(table: Node): TableParts {
  const parts: TableParts = { rows: [], nonCellNodes: [], hasTableHead: false };
  const footerRows: Node[][] = [];
  const visitNode = (node: Node, rows: Node[][], row?: Node[]): void => {
    for (const child of node.children) {
      if (child.tag === 'tr') {
        const cells: Node[] = [];
        visitNode(child, rows, cells);
        if (cells.length > 0) rows.push(cells);
        if (node.tag === 'thead' && cells.length > 0 && rows.length === 1) parts.hasTableHead = true;
      } else if (row && isCell(child)) row.push(child);
      else if (
        child.tag !== 'table' &&
        child.tag !== 'caption' &&
        findDescendant(child, (descendant) => descendant.tag === 'tr' || isCell(descendant))
      ) {
        visitNode(child, child.tag === 'tfoot' ? footerRows : rows, row);
      } else if (child.size > 0) parts.nonCellNodes.push(child);
    }
  };
  visitNode(table, parts.rows);
  parts.rows = parts.rows.concat(footerRows);
  return parts;
}

/** Returns true for a data table and false for a layout table. */
export function isDataTable(table: Node, { rows, hasTableHead }: TableParts): boolean {
  if (table.attrs.role === 'presentation' || table.attrs.role === 'none' || table.size === 0) return false;
  const cells = rows.flat();
  const hasHeaders = hasTableHead || cells.some((cell) => cell.tag === 'th' && cell.size > 0);
  const hasMultipleColumns = rows.some((row) => row.length > 1);
  const hasCellDescendant = (predicate: (node: Node) => boolean): boolean =>
    cells.some((cell) => findDescendant(cell, predicate));
  if (!hasMultipleColumns) {
    const isShort = cells.every((cell) => cell.size < 100) && !hasCellDescendant(({ tag }) => blockTags.has(tag));
    return rows.length > 1 && (hasTableHead || (isShort && (hasHeaders || rows.length > 2)));
  }
  if (hasHeaders && rows.length > 1) return hasTableHead || !hasCellDescendant(({ tag }) => tag === 'h1');
  const countParagraphs = (cell: Node): number =>
    cell.children.filter(({ tag, size }) => size > 0 && /^(?:p|div|[ou]l)$/.test(tag)).length;
  // A small table in a cell of a regular grid is a value. Layout tables nest larger ones, in irregular grids.
  const isRegularGrid =
    rows.length > 2 && table.linkSize < table.size / 2 && rows.every((row) => row.length === rows[0]?.length);
  if (
    hasCellDescendant(
      ({ tag, size }) =>
        (tag === 'table' && !(isRegularGrid && size < 200)) ||
        tag === 'pre' ||
        tag === 'form' ||
        tag === 'blockquote' ||
        (headingTags.has(tag) && (tag < 'h3' || rows.length < 3)),
    )
  )
    return false;
  if (rows.length === 1)
    return (
      cells.every((cell) => cell.size < 80 && countParagraphs(cell) < 2) &&
      cells.filter(({ size }) => size > 0).length > 1 &&
      table.linkSize < table.size / 2
    );
  return !cells.some((cell) => cell.size > 1000 || (cell.size > table.size * 0.6 && cell.size > 250));
}

/**
 * Converts a data table to blocks. A Markdown cell cannot contain a code block, so a single-column table is split at
 * each one. In a multi-column table that would split rows, so the code remains in its cell as lines of inline code.
 */
export function buildTableBlocks({ rows, hasTableHead }: TableParts, buildBlocks: (cell: Node) => Node[]): Node[] {
  if (rows.some((row) => row.length > 1))
    return buildGridTable(rows, hasTableHead, (cell) => flattenBlocks(buildBlocks(cell)));
  const blocks: Node[] = [];
  const contentByCell = new Map<Node, Node[]>();
  const headerRows = hasTableHead ? rows.slice(0, 1) : [];
  let pendingRows: Node[][] = [];
  rows.forEach((row, rowIndex) => {
    const cellBlocks = row.flatMap(buildBlocks);
    const codeBlockIndex = cellBlocks.findIndex(({ tag }) => tag === 'pre');
    const trailingBlocks = codeBlockIndex < 0 ? [] : cellBlocks.splice(codeBlockIndex);
    contentByCell.set(row[0] as Node, flattenBlocks(cellBlocks));
    pendingRows.push(row);
    if (trailingBlocks.length === 0 && rowIndex < rows.length - 1) return;
    for (const block of buildGridTable(pendingRows, hasTableHead, (cell) => contentByCell.get(cell) ?? []).concat(
      trailingBlocks,
    ))
      blocks.push(block);
    pendingRows = headerRows.filter(([cell]) => (cell?.size ?? 0) < 200);
  });
  return blocks;
}

/** Builds a table with one header row and without spans. A cell that spans rows is repeated in each. */
function buildGridTable(rows: Node[][], hasTableHead: boolean, getCellContent: (cell: Node) => Node[]): Node[] {
  // Limit the cells that spans generate to a multiple of the source cell count: spans can specify billions.
  let spanBudget = 1000 + rows.reduce((sum, row) => sum + row.length, 0) * 8;
  const grid: (Node[] | undefined)[][] = rows.map(() => []);
  rows.forEach((row, rowIndex) => {
    const gridRow = grid[rowIndex] ?? [];
    let columnIndex = 0;
    for (const cell of row) {
      while (gridRow[columnIndex]) columnIndex++;
      const content = getCellContent(cell);
      const width = Math.min(parseSpan(cell.attrs.colspan), 1000);
      const rowSpan = cell.attrs.rowspan?.trim() === '0' ? Infinity : parseSpan(cell.attrs.rowspan);
      let height = 1;
      // A row span ends at the end of its row group.
      while (
        height < rowSpan &&
        height * (columnIndex + width) < spanBudget &&
        rows[rowIndex + height]?.[0]?.parent?.parent === cell.parent?.parent
      )
        height++;
      const isWithinBudget = width <= spanBudget;
      if (isWithinBudget) spanBudget -= width - 1 + (height - 1) * width + (height - 1) * Math.max(0, columnIndex - 8);
      for (let rowOffset = 0; rowOffset < height; rowOffset++) {
        const targetRow = grid[rowIndex + rowOffset] ?? [];
        for (let columnOffset = 0; columnOffset < (isWithinBudget ? width : 1); columnOffset++) {
          targetRow[columnIndex + columnOffset] ??=
            columnOffset === 0 && (rowOffset === 0 || (cell.size < 100 && (rowIndex > 0 || cell.tag === 'td')))
              ? content
              : [];
        }
      }
    }
  });

  const isColumnUsed: boolean[] = [];
  for (const gridRow of grid) {
    gridRow.forEach((content, columnIndex) => {
      isColumnUsed[columnIndex] ||= !!content?.length;
    });
  }
  const columnCount = isColumnUsed.filter(Boolean).length;
  if (columnCount === 0) return [];
  const firstRow = rows[0] ?? [];
  const isBold = (content: Node[] | undefined): boolean =>
    !content?.length || (content.length === 1 && content[0]?.tag === 'strong');
  const startsWithHeader =
    hasTableHead ||
    firstRow.every((cell) => cell.tag === 'th' || cell.size === 0) ||
    (rows.length > 1 && !!grid[0]?.every(isBold));
  const table = new Node('table');
  const isRagged = columnCount * grid.length > 1000 + grid.reduce((sum, gridRow) => sum + gridRow.length, 0) * 4;
  (startsWithHeader ? grid : [[], ...grid]).forEach((gridRow, rowIndex) => {
    if (rowIndex > 0 && !gridRow.some((content) => content?.length)) return;
    const row = new Node('tr');
    for (
      let columnIndex = 0;
      columnIndex < (rowIndex > 0 && isRagged ? gridRow.length : isColumnUsed.length);
      columnIndex++
    ) {
      if (!isColumnUsed[columnIndex]) continue;
      const cell = new Node(rowIndex === 0 ? 'th' : 'td');
      cell.setChildren(gridRow[columnIndex] ?? []);
      row.append(cell);
    }
    table.append(row);
  });
  return [table];
}

function parseSpan(attribute: string | undefined): number {
  return Math.max(1, Number.parseInt(attribute ?? '1', 10) || 1);
}

/** Converts `blocks` to inline nodes separated by `br`, because a Markdown table cell is a single line. */
export function flattenBlocks(blocks: Node[], output: Node[] = [], prefix = ''): Node[] {
  const startLine = (): void => {
    if (output.length > 0) output.push(new Node('br'));
    if (prefix) output.push(createTextNode(prefix));
    prefix = '';
  };
  for (const block of blocks) {
    if (block.tag === 'pre') {
      for (const line of toText(block)
        .split('\n')
        .filter((text) => text.trim())) {
        const code = new Node('code');
        code.append(createTextNode(line));
        startLine();
        output.push(code);
      }
    } else if (block.tag === 'ul' || block.tag === 'ol') {
      const start = Number(block.attrs.start ?? 1);
      block.children.forEach((item, index) =>
        flattenBlocks(item.children, output, block.tag === 'ol' ? `${start + index}. ` : '- '),
      );
    } else if (block.tag === 'table') {
      for (const row of block.children) {
        row.children
          .filter((cell) => cell.children.length > 0)
          .forEach((cell, index) => {
            if (index === 0) startLine();
            else output.push(createTextNode(', '));
            for (const child of cell.children) output.push(child);
          });
      }
    } else if (block.tag === 'p' || headingTags.has(block.tag)) {
      startLine();
      for (const child of block.children)
        output.push(child.tag === '#math' ? new Node('#math', undefined, child.text) : child);
    } else flattenBlocks(block.children, output);
  }
  return output;
}
