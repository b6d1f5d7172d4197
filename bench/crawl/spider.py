"""Scrapy, as its manual has it: python3 spider.py SITE OUTPUT.csv"""
import re
import sys

from scrapy.crawler import CrawlerProcess
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import Spider

site, output = sys.argv[1:]


class Site(Spider):
    name = "site"
    links = LinkExtractor(allow="^" + re.escape(site))
    start_urls = [site + "0"]

    def parse(self, response):
        yield {"url": response.url, "title": response.css("h1#number::text").get()}
        yield from response.follow_all(link for link in self.links.extract_links(response) if link.url != site + "0")


process = CrawlerProcess(
    {
        "CONCURRENT_REQUESTS": 16,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 16,
        "ROBOTSTXT_OBEY": True,
        "TELNETCONSOLE_ENABLED": False,
        "LOG_LEVEL": "ERROR",
        "FEEDS": {output: {"format": "csv", "overwrite": True}},
    }
)
process.crawl(Site)
process.start()
