export interface MermaidRecorder {
  /** Sets `data-mermaid-source` on each diagram, because Mermaid replaces the source with an SVG image. */
  annotateDiagrams(): void;
}

/** Serialized into the page: must not reference module scope. */
export function createMermaidRecorder(): MermaidRecorder {
  let sources: { element: Element; text: string }[] = [];
  // The first `readystatechange` follows parsing and precedes deferred scripts.
  document.addEventListener(
    'readystatechange',
    () => {
      const elements = [...document.querySelectorAll('.mermaid:not(:has(svg))')];
      sources = elements.map((element) => ({ element, text: element.textContent }));
    },
    { once: true },
  );
  return {
    annotateDiagrams() {
      const diagrams = sources.length > 0 ? document.querySelectorAll('.mermaid') : [];
      for (const [index, { element, text }] of sources.entries()) {
        // Some themes replace the element itself, so that only its index identifies the diagram.
        const replacement = diagrams.length === sources.length ? diagrams[index] : undefined;
        if (text.trim()) (element.isConnected ? element : replacement)?.setAttribute('data-mermaid-source', text);
      }
    },
  };
}
