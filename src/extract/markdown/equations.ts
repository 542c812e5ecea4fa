import { getClassAttribute, Node } from '../html/tree.ts';

/**
 * Returns one display formula per row, with its number as a `\tag`, if the table only lays out equations. Otherwise
 * returns undefined.
 */
export function buildEquations(table: Node, rows: Node[][]): Node[] | undefined {
  const equations: Node[] = [];
  for (const row of rows) {
    const formulas: Node[] = [];
    let text = '';
    const visitNode = (node: Node): void => {
      if (node.tag === '#math') formulas.push(node);
      else if (node.tag === '#text') text += node.text.trim();
      else if (text.length < 20) node.children.forEach(visitNode);
    };
    row.forEach(visitNode);
    if (formulas.length === 0 && !text) continue;
    const number = /^\(([\w.-]{1,12})\)$/.exec(text)?.[1];
    const isEquation =
      number || formulas.some(({ attrs }) => attrs.display) || /eqn|equation/.test(getClassAttribute(table));
    if (formulas.length === 0 || (text && !number) || !isEquation) return undefined;
    const tex = formulas.map((formula) => formula.text).join(' ');
    equations.push(new Node('#math', { display: 'block' }, number ? `${tex} \\tag{${number}}` : tex));
  }
  return equations.length > 0 ? equations : undefined;
}
