"""Reads a report from its markup, without a browser."""

import html
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from isaaclab_bench import write_report


def text_of(markup):
    visible = re.sub(r"<g class=.frame.>.*?</g>", "", markup, flags=re.S)
    return " ".join(html.unescape(re.sub("<.*?>", " ", visible, flags=re.S)).split())


class Chart:
    def __init__(self, markup):
        self.text = text_of(markup)
        self.svg = ElementTree.fromstring(re.search("<svg.*</svg>", markup.replace(" data-rows", ""), re.S)[0])
        self.readouts = [[text.split("\n") for *_, text in each] for each in json.loads(self.svg.get("data-readouts"))]

    def lines(self, width):
        """The points of each line of that width, in the units of the axes, read off the ticks."""

        def number(text):
            return float(text.replace(",", "").replace("k", "e3").replace("M", "e6"))

        def reader(ticks):
            (start, low), (end, high) = ticks[:2]
            return lambda at: low + (at - start) / (end - start) * (high - low)

        labels = self.svg.findall("text[@class='f-muted']")
        x = reader([(float(it.get("x")), number(it.text)) for it in labels if it.get("text-anchor") == "middle"])
        y = reader([(float(it.get("y")) - 4, number(it.text)) for it in labels if it.get("text-anchor") == "end"])
        paths = (each.get("d") for each in self.svg.findall(f"path[@stroke-width='{width}']"))
        return [[(x(float(a)), y(float(b))) for a, b in re.findall(r"[ML]([\d.]+) ([\d.]+)", each)] for each in paths]


class Page:
    def __init__(self, path):
        self.markup = Path(path).read_text(encoding="utf-8")
        self._sections = dict(re.findall(r'<section id="(.*?)".*?>(.*?)</section>', self.markup, re.S))
        banner, _, rest = self._sections["answer"].partition("</div>")
        self.answer = text_of(banner)
        self.findings = [text_of(each) for each in re.findall("<li.*?</li>", rest, re.S)]
        workloads = [each.partition('<tr class="panel">') for each in self._sections["workloads"].split("<tbody")[1:]]
        self.rows = [text_of("<" + row) for row, _, _ in workloads]
        self.panels = [text_of(panel) for _, _, panel in workloads]
        links = re.findall('href="#(.*?)"', self.markup)
        assert [link for link in links if self.markup.count(f' id="{link}"') != 1] == []

    def section(self, name):
        return text_of(self._sections.get(name, ""))

    def charts(self, title):
        found = re.findall(r"<figure.*?<h4>(.*?)</h4>(.*?)</figure>", self.markup, re.S)
        return [Chart(markup) for name, markup in found if html.unescape(name) == title]


@pytest.fixture
def report(tmp_path):
    return lambda bundles, **keywords: Page(write_report(bundles, tmp_path / "report.html", **keywords).path)
