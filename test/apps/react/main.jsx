import { Suspense, use, useSyncExternalStore } from 'react';
import { createRoot } from 'react-dom/client';

const reportPromise = fetch('/api/report.json').then((response) => response.json());

function subscribeToHashChange(listener) {
  addEventListener('hashchange', listener);
  return () => removeEventListener('hashchange', listener);
}

function Report() {
  const report = use(reportPromise);
  return (
    <article>
      <h1>{report.title}</h1>
      <p>{report.lead}</p>
      <img src="/wheel.svg" alt="The water wheel" width="320" height="200" />
      {report.sections.map(({ heading, paragraphs }) => (
        <section key={heading}>
          <h2>{heading}</h2>
          {paragraphs.map((text) => (
            <p key={text}>{text}</p>
          ))}
        </section>
      ))}
      <h2>Repairs</h2>
      <ul>
        {report.repairs.map((repair) => (
          <li key={repair}>{repair}</li>
        ))}
      </ul>
      <h2>Totals</h2>
      <table>
        <thead>
          <tr>
            <th>Grain</th>
            <th>Sacks</th>
            <th>Flour (kg)</th>
          </tr>
        </thead>
        <tbody>
          {report.harvest.map(({ grain, sacks, flourKg }) => (
            <tr key={grain}>
              <td>{grain}</td>
              <td>{sacks}</td>
              <td>{flourKg}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <pre>
        <code className="language-sh">{report.command}</code>
      </pre>
    </article>
  );
}

function Visit() {
  return (
    <article>
      <h1>Visit the mill</h1>
      <p>{use(reportPromise).visit}</p>
    </article>
  );
}

function App() {
  const route = useSyncExternalStore(subscribeToHashChange, () => location.hash);
  return (
    <>
      <header>
        <nav>
          <a href="#/">Report</a>
          <a href="#/visit">Visit</a>
        </nav>
      </header>
      <main>
        <Suspense fallback={<p>Loading…</p>}>{route === '#/visit' ? <Visit /> : <Report />}</Suspense>
      </main>
      <footer>East bank millers’ cooperative</footer>
    </>
  );
}

createRoot(document.getElementById('root')).render(<App />);
