"""Reads the answer to a scrape."""

from prometheus_client.parser import text_string_to_metric_families


class Scraped:
    def __init__(self, text):
        self.text = text
        self.families = list(text_string_to_metric_families(text))
        self.samples = [sample for family in self.families for sample in family.samples]

    def by(self, name, label=None, **wanted):
        """Sums a metric's matching series by one label."""
        sums = {}
        for one in self.samples:
            if one.name == f"agentgauge_{name}" and wanted.items() <= one.labels.items():
                key = one.labels.get(label)
                sums[key] = sums.get(key, 0) + one.value
        return sums

    def total(self, name, **wanted):
        """Returns None if there is no such series."""
        return self.by(name, **wanted).get(None)


def scrape(server, timeout=600):
    answer = server.get("/metrics", headers={"X-Prometheus-Scrape-Timeout-Seconds": str(timeout)})
    assert answer.status_code == 200, answer.text
    return Scraped(answer.text)
