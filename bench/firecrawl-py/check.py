"""End-to-end tests with firecrawl-py. run.ts starts the service and the fixture site, then runs this module."""

import asyncio
import os
import threading
import unittest
from urllib.request import urlopen

from firecrawl import AsyncFirecrawl, Firecrawl
from firecrawl.v2.types import PDFParser, ScrapeOptions, ScreenshotAction, ScreenshotFormat, ScrollAction, WaitAction
from pydantic import BaseModel

CLIENT_OPTIONS = {"api_url": os.environ["API_URL"], "api_key": os.environ["API_KEY"]}
SITE = os.environ["SITE"]
DOC_URLS = [f"{SITE}/docs/{name}" for name in ("", "a", "b")]
client = Firecrawl(**CLIENT_OPTIONS)


def get_source_urls(documents):
    return sorted(document.metadata.source_url for document in documents)


class PythonSdkTest(unittest.TestCase):
    def test_scrape(self):
        self.assertIn("# Docs", client.scrape(DOC_URLS[0]).markdown)
        document = client.scrape(DOC_URLS[0], formats=["html", "raw_html", "links", "images"], exclude_tags=["nav"])
        self.assertIn(DOC_URLS[1], document.links)
        self.assertIn("<!doctype html>", document.raw_html)
        self.assertEqual((document.metadata.title, document.metadata.status_code), ("Docs", 200))

    def test_screenshots_and_actions(self):
        actions = [WaitAction(milliseconds=10), ScrollAction(direction="down"), ScreenshotAction(full_page=True)]
        document = client.scrape(DOC_URLS[0], formats=[ScreenshotFormat(full_page=True)], actions=actions)
        for link in (document.screenshot, *document.actions["screenshots"]):
            with urlopen(link) as image:
                self.assertEqual(image.read(4), b"\x89PNG")

    def test_errors_name_the_unsupported_feature(self):
        with self.assertRaisesRegex(Exception, '"branding" is not supported'):
            client.scrape(DOC_URLS[0], formats=["branding"])

    def test_language_model_formats(self):
        class Page(BaseModel):
            title: str

        formats = [{"type": "json", "schema": Page}, "summary", {"type": "question", "question": "Which grain?"}]
        document = client.scrape(DOC_URLS[0], formats=formats)
        self.assertEqual(document.json, {"title": "Docs"})
        self.assertEqual((document.summary, document.answer), ("Summary of Docs.", "Answer of Docs."))

    def test_highlights_and_attributes_formats(self):
        attributes = {"type": "attributes", "selectors": [{"selector": "a", "attribute": "href"}]}
        document = client.scrape(DOC_URLS[0], formats=[{"type": "highlights", "query": "ledger"}, attributes])
        self.assertIn("keeps a ledger", document.highlights)
        # The SDK sends the attributes format, but its Document model drops the result.
        self.assertFalse(hasattr(document, "attributes"))

    def test_search(self):
        results = client.search("rye", sources=["web", "news"], limit=1)
        self.assertEqual([(result.url, result.description) for result in results.web], [(DOC_URLS[1], "Snippet of /docs/a")])
        self.assertEqual(results.news[0].snippet, "Snippet of /docs/a")
        page, failed_page = client.search("rye", scrape_options=ScrapeOptions(formats=["markdown"])).web
        self.assertIn("# Page /docs/a", page.markdown)
        self.assertEqual(failed_page.url, f"{SITE}/gone")

    def test_pdf_by_url_and_by_upload(self):
        parsers = [PDFParser(max_pages=2, pages=True, blocks=True)]
        with urlopen(f"{SITE}/grains.pdf") as file:
            uploaded_document = client.parse(file.read(), filename="grains.pdf", options=ScrapeOptions(parsers=parsers))
        for document in (uploaded_document, client.scrape(f"{SITE}/grains.pdf", parsers=parsers)):
            self.assertEqual((document.metadata.num_pages, document.metadata.total_pages), (2, 3))
            self.assertEqual([page.page_number for page in document.pages], [1, 2])
            block = document.blocks[1].items[0]
            self.assertEqual(document.markdown[slice(*block.markdown_span)], block.content)
        self.assertIn("pdf", [entry.format for entry in client.get_parse_formats()])

    def test_map(self):
        self.assertLessEqual(set(DOC_URLS), {link.url for link in client.map(DOC_URLS[0]).links})

    def test_crawl(self):
        job = client.start_crawl(DOC_URLS[0], limit=10, scrape_options=ScrapeOptions(formats=["markdown"]))
        self.assertEqual(get_source_urls(client.crawl(DOC_URLS[0], poll_interval=1).data), DOC_URLS)
        self.assertEqual(get_source_urls(client.get_crawl_status(job.id).data), DOC_URLS)
        self.assertEqual(client.get_crawl_errors(job.id).robots_blocked, [f"{SITE}/docs/private"])
        self.assertFalse(client.cancel_crawl(job.id))

    def test_running_crawl(self):
        job = client.start_crawl(f"{SITE}/slow")
        self.assertEqual(client.get_crawl_status(job.id).status, "scraping")
        self.assertIn(job.id, [crawl.id for crawl in client.get_active_crawls().crawls])
        self.assertTrue(client.cancel_crawl(job.id))

    def test_batch_over_10_mb(self):
        urls = sorted(f"{SITE}/big?n={index}" for index in range(25))
        self.assertEqual(get_source_urls(client.batch_scrape(urls, formats=["markdown"], poll_interval=1).data), urls)

    def test_batch_append_errors_and_cancel(self):
        urls = [f"{SITE}/gone", f"{SITE}/slow"]
        job = client.start_batch_scrape(urls, idempotency_key="order 7")
        self.assertEqual(client.start_batch_scrape(urls, idempotency_key="order 7").id, job.id)
        self.assertEqual(client.batch_scrape(DOC_URLS, append_to_id=job.id, poll_interval=1).completed, 4)
        self.assertEqual([error.url for error in client.get_batch_scrape_errors(job.id).errors], urls[:1])
        self.assertTrue(client.cancel_batch_scrape(client.start_batch_scrape(urls).id))

    def test_watcher(self):
        urls = [*DOC_URLS, f"{SITE}/slow?watched"]
        watcher = client.watcher(client.start_batch_scrape(urls).id, kind="batch", poll_interval=30)
        source_urls = []
        done_event = threading.Event()
        watcher.add_event_listener(
            "document", lambda event: source_urls.append(event["data"]["metadata"]["sourceURL"])
        )
        watcher.add_event_listener("done", lambda _: done_event.set())
        watcher.start()
        self.assertTrue(done_event.wait(25))
        self.assertEqual(sorted(source_urls), urls)

    def test_100_concurrent_scrapes(self):
        async def scrape_all():
            async_client = AsyncFirecrawl(**CLIENT_OPTIONS)
            return await asyncio.gather(*(async_client.scrape(f"{DOC_URLS[1]}?n={index}") for index in range(100)))

        self.assertEqual(len(set(get_source_urls(asyncio.run(scrape_all())))), 100)

    def test_usage(self):
        client.scrape(DOC_URLS[0])
        self.assertLess(client.get_credit_usage().remaining_credits, 10_000)
        self.assertGreater(client.v2.get_credit_usage_historical(by_api_key=True).periods[0].creditsUsed, 0)
        self.assertEqual(client.get_concurrency().max_concurrency, 5)
        self.assertEqual(client.get_queue_status().max_concurrency, 5)


if __name__ == "__main__":
    unittest.main()
