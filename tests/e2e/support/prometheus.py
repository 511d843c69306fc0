"""A real Prometheus server on loopback."""
import http.client
import json
import subprocess
from contextlib import closing
from urllib.parse import urlencode

from support.process import free_loopback_address
from support.wait import HANG_SECONDS, wait_for


def http_get(address, path):
    """Returns the status and the body."""
    with closing(http.client.HTTPConnection(address, timeout=HANG_SECONDS)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()


class Prometheus:
    """Runs `config` with quick scrapes, and `rules` as its rule file, until the site is left."""

    def __init__(self, site, config, rules):
        folder = site.folder / "prometheus"
        folder.mkdir()
        (folder / "rules.yml").write_text(rules)
        (folder / "prometheus.yml").write_text(json.dumps(config | {
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": ["rules.yml"]}))
        self._address = free_loopback_address()
        server = subprocess.Popen(
            ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
             f"--web.listen-address={self._address}", "--log.level=warn"], cwd=folder)
        site.callback(server.wait)
        site.callback(server.kill)

        def ready():
            assert server.poll() is None
            try:
                return http_get(self._address, "/-/ready")[0] == 200
            except ConnectionError:
                return False
        wait_for(ready, "Prometheus to start")

    def api(self, path, **parameters):
        status, body = http_get(self._address, f"/api/v1/{path}?{urlencode(parameters)}")
        assert status == 200, (parameters, body)
        return json.loads(body)["data"]

    def query(self, expression):
        """The labels of each series in the result."""
        return [series["metric"] for series in self.api("query", query=expression)["result"]]
