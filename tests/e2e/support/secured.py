"""A site that serves over mutual TLS."""
from support.api import Api
from support.certificates import Authority
from support.probes import get
from support.process import free_loopback_address
from support.wait import wait_for


class Secured:
    """Grant identities, then start. `own` is the service's certificate, which is a peer's."""

    def __init__(self, site):
        self.site = site
        self.ca = Authority(site.folder / "tls")
        self.own = self.ca.issue("node.test", "127.0.0.1")
        self.address, self.monitor = free_loopback_address(), free_loopback_address()
        site.configure(service={"listen": self.address, "metrics_listen": self.monitor},
                       tls=self.own.section, identities=[self.own.identity("peer")])

    def grant(self, name, role, *projects):
        holder = self.ca.issue(name)
        self.site.config["identities"].append(holder.identity(role, *projects))
        self.site.configure()
        return holder

    def start(self, *args, monitor=None):
        """Starts `serve`, and waits until it is ready."""
        monitor = monitor or self.monitor
        process = self.site.start("serve", *args,
                                  env={"COLDSHARD_SERVICE_METRICS_LISTEN": monitor})

        def ready():
            assert process.running, process.stderr
            return get(monitor, "/readyz")[0] == 200
        wait_for(ready, "readiness")
        return process

    def api(self, holder):
        return Api(self.site, channel=holder.channel(self.address))

    def flags(self, holder):
        return ["--server", self.address, *holder.flags]
