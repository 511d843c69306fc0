"""A real Prometheus server on loopback."""
import json
import subprocess
from urllib.parse import urlencode

from support.probes import get
from support.process import free_loopback_address
from support.wait import wait_for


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
            return get(self._address, "/-/ready")[0] == 200
        wait_for(ready, "Prometheus to start")

    def api(self, path, **parameters):
        status, body = get(self._address, f"/api/v1/{path}?{urlencode(parameters)}")
        assert status == 200, (parameters, body)
        return json.loads(body)["data"]

    def query(self, expression):
        """The labels of each series in the result."""
        return [series["metric"] for series in self.api("query", query=expression)["result"]]
