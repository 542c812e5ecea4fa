import { collapseWhitespace, Node } from '../html/tree.ts';
import { findChild, findElements, getChildren, getText, getValue, isEnabled } from './xml.ts';

const operators: Record<string, string> = {
  '∑': '\\sum',
  '∏': '\\prod',
  '∐': '\\coprod',
  '∫': '\\int',
  '∬': '\\iint',
  '∭': '\\iiint',
  '∮': '\\oint',
  '⋃': '\\bigcup',
  '⋂': '\\bigcap',
};
const accents: Record<string, string> = {
  '\u0300': 'grave',
  '\u0301': 'acute',
  '\u0303': 'tilde',
  '\u0304': 'bar',
  '\u0305': 'bar',
  '\u0306': 'breve',
  '\u0307': 'dot',
  '\u0308': 'ddot',
  '\u030c': 'check',
  '\u20d7': 'vec',
};
const delimiters: Record<string, string> = {
  '': '.',
  '{': '\\{',
  '}': '\\}',
  '‖': '\\|',
  '⟨': '\\langle ',
  '⟩': '\\rangle ',
  '⌊': '\\lfloor ',
  '⌋': '\\rfloor ',
  '⌈': '\\lceil ',
  '⌉': '\\rceil ',
};
const functionNamePattern = /^(?:(?:arc)?(?:sin|cos|tan)|sinh|cosh|tanh|cot|sec|csc|log|ln|exp|lim|min|max|det)$/;

const escapeTex = (text: string): string =>
  text.replaceAll(/[\\{}$%#_]/g, (character) => (character === '\\' ? '\\backslash ' : `\\${character}`));

/** Converts an Office Math (`m:oMath`) element to a `#math` node with TeX source. */
export function convertEquation(equation: Node, isBlock: boolean): Node {
  return new Node('#math', { display: isBlock ? 'block' : undefined }, collapseWhitespace(convertToTex(equation)));
}

function convertToTex(node: Node | undefined): string {
  if (!node || node.tag.endsWith('Pr') || node.tag === 'del' || node.tag === 'moveFrom') return '';
  const convertArgument = (tag: string): string => convertToTex(findChild(node, tag));
  const convertScript = (symbol: string, tag: string): string => {
    const tex = convertArgument(tag);
    return tex && `${symbol}{${tex}}`;
  };
  const convertScripts = (): string => convertScript('_', 'sub') + convertScript('^', 'sup');
  const convertRows = (row: Node, separator: string): string => getChildren(row, 'e').map(convertToTex).join(separator);
  const getProperty = (tag: string): string | undefined => getValue(node, `${node.tag}Pr`, tag);
  switch (node.tag) {
    case 'r': {
      const text = escapeTex(findElements(node, 't').map(getText).join(''));
      if (functionNamePattern.test(text)) return `\\${text} `;
      return isEnabled(findChild(node, 'rPr', 'nor')) ? `\\text{${text}}` : text;
    }
    case 'f':
      if (getProperty('type') === 'noBar') return `{${convertArgument('num')} \\atop ${convertArgument('den')}}`;
      return `\\frac{${convertArgument('num')}}{${convertArgument('den')}}`;
    case 'sSub':
    case 'sSup':
    case 'sSubSup': {
      const base = convertArgument('e');
      return `${base.length === 1 ? base : `{${base}}`}${convertScripts()}`;
    }
    case 'sPre':
      return `{}${convertScripts()}${convertArgument('e')}`;
    case 'rad': {
      const degree = convertArgument('deg');
      return `\\sqrt${degree && `[${degree}]`}{${convertArgument('e')}}`;
    }
    case 'nary': {
      const operator = getProperty('chr') ?? '∫';
      return `${operators[operator] ?? escapeTex(operator)}${convertScripts()} ${convertArgument('e')}`;
    }
    case 'd': {
      const [left, right] = [getProperty('begChr') ?? '(', getProperty('endChr') ?? ')'].map(
        (text) => delimiters[text] ?? escapeTex(text),
      );
      return `\\left${left}${convertRows(node, escapeTex(getProperty('sepChr')?.slice(0, 1) ?? '|'))}\\right${right}`;
    }
    case 'm':
      return `\\begin{matrix}${getChildren(node, 'mr')
        .map((row) => convertRows(row, ' & '))
        .join(' \\\\ ')}\\end{matrix}`;
    case 'eqArr':
      return `\\begin{aligned}${convertRows(node, ' \\\\ ')}\\end{aligned}`;
    case 'acc':
      return `\\${accents[getProperty('chr') ?? ''] ?? 'hat'}{${convertArgument('e')}}`;
    case 'bar':
      return `\\${getProperty('pos') === 'top' ? 'over' : 'under'}line{${convertArgument('e')}}`;
    case 'groupChr':
      return `\\${getProperty('pos') === 'top' ? 'over' : 'under'}set{${escapeTex(getProperty('chr') ?? '⏟')}}{${convertArgument('e')}}`;
    case 'limLow':
    case 'limUpp':
      return `\\${node.tag === 'limUpp' ? 'over' : 'under'}set{${convertArgument('lim')}}{${convertArgument('e')}}`;
    case 'func':
      return `${convertArgument('fName')} ${convertArgument('e')}`;
    default:
      return node.children.map(convertToTex).join('');
  }
}
