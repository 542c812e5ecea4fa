import { escapeHtml } from '../html/serialize.ts';
import { renderMarkdown } from '../markdown/parse.ts';
import { type Budget, toScalarText } from './resolver.ts';

/** Formats the values of an OpenAPI document as HTML, and charges their length to a budget. */
export class HtmlFormatter {
  readonly #budget: Budget;

  constructor(budget: Budget) {
    this.#budget = budget;
  }

  formatText(value: unknown, tag = 'span'): string {
    const text = toScalarText(value);
    // The constant covers the markup, and bounds the number of nodes.
    this.#budget.charge(text.length + 20);
    return text && `<${tag}>${escapeHtml(text)}</${tag}>`;
  }

  /** Converts a description, which is CommonMark. A single paragraph is returned as inline content. */
  formatDescription(value: unknown): string {
    const text = toScalarText(value);
    this.#budget.charge(text.length);
    const html = text && renderMarkdown(text);
    return html.lastIndexOf('<p>') === 0 && html.endsWith('</p>\n') ? html.slice(3, -5) : html;
  }

  /** Returns `value` as JSON, or the empty string if YAML aliases made it cyclic. */
  stringifyValue(value: unknown, indent?: number): string {
    try {
      const chargeValue = (key: string, child: unknown): unknown => {
        this.#budget.charge(key.length + toScalarText(child).length + 10);
        return child;
      };
      return JSON.stringify(value, chargeValue, indent) ?? '';
    } catch (error) {
      if (error instanceof TypeError || error instanceof RangeError) return '';
      throw error;
    }
  }
}

export function formatList(items: string[]): string {
  return items.length > 0 ? `<ul><li>${items.join('</li><li>')}</li></ul>` : '';
}
