import { css, html, LitElement } from 'lit';
import { until } from 'lit/directives/until.js';

const reportPromise = fetch('/api/report.json').then((response) => response.json());

class MillSection extends LitElement {
  static properties = { heading: {} };
  static styles = css`
    :host {
      display: block;
    }
  `;

  render() {
    return html`<section>
      <h2>${this.heading}</h2>
      <slot></slot>
    </section>`;
  }
}

const renderReport = (report) => html`
  <article>
    <h1>${report.title}</h1>
    <p>${report.lead}</p>
    <img src="/wheel.svg" alt="The water wheel" width="320" height="200" />
    ${report.sections.map(({ heading, paragraphs }) => html`<mill-section .heading=${heading}>${paragraphs.map((text) => html`<p>${text}</p>`)}</mill-section>`)}
    <mill-section heading="Repairs"
      ><ul>
        ${report.repairs.map((repair) => html`<li>${repair}</li>`)}
      </ul></mill-section
    >
    <mill-section heading="Totals">
      <table>
        <thead>
          <tr>
            <th>Grain</th>
            <th>Sacks</th>
            <th>Flour (kg)</th>
          </tr>
        </thead>
        <tbody>
          ${report.harvest.map(
            ({ grain, sacks, flourKg }) =>
              html`<tr>
                <td>${grain}</td>
                <td>${sacks}</td>
                <td>${flourKg}</td>
              </tr>`,
          )}
        </tbody>
      </table>
    </mill-section>
    <pre><code class="language-sh">${report.command}</code></pre>
  </article>
`;

const renderVisit = (report) =>
  html`<article>
    <h1>Visit the mill</h1>
    <p>${report.visit}</p>
  </article>`;

class MillApp extends LitElement {
  connectedCallback() {
    super.connectedCallback();
    addEventListener('hashchange', () => this.requestUpdate());
  }

  render() {
    const renderView = location.hash === '#/visit' ? renderVisit : renderReport;
    return html`
      <link rel="stylesheet" href="/site.css" />
      <header>
        <nav><a href="#/">Report</a><a href="#/visit">Visit</a></nav>
      </header>
      <main>${until(reportPromise.then(renderView), html`<p>Loading…</p>`)}</main>
      <footer>East bank millers’ cooperative</footer>
    `;
  }
}

customElements.define('mill-section', MillSection);
customElements.define('mill-app', MillApp);
