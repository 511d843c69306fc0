"""deploy/helm/coldshard, as `helm template` renders it."""
import json
import re
import subprocess
import tomllib

import pytest
import yaml

from stage import Chat, Container
from support.certificates import Authority
from support.process import REPOSITORY, Process

CHART = REPOSITORY / "deploy/helm/coldshard"
NAMESPACE = "team"
PROJECT = '[[projects]]\nname = "app"\nroot = "app.db"\n'
SIDECAR = {"root": {"application": {"image": "chat"}}}
CLUSTER = {"mode": "cluster", "root": {"existingClaim": "database"},
           "journal": {"secretName": "journal"}, "tls": {"issuerRef": {"name": "ca"}},
           "podMonitor": {"enabled": True}}


def helm(values, *args):
    return subprocess.run(["helm", *args, CHART, f"--namespace={NAMESPACE}", "--values=-"],
                          input=json.dumps(values), capture_output=True, text=True)


def render(values):
    done = helm(values, "template", "chat")
    assert done.returncode == 0, done.stderr
    return list(yaml.safe_load_all(done.stdout))


def draft_config(chat):
    Process(chat.path.parent, ["init", chat.path.name]).finish()
    return chat.path.with_name("coldshard.toml").read_text()


class Release:
    """Does with the objects what Kubernetes would. A secret is a volume, with a file a key."""

    def __init__(self, stage, objects):
        self.stage, self.objects = stage, objects
        self.pods = {}  # The labels and the containers' specs, by host.
        self.containers = {}  # By host and name.
        for each in self.all("ConfigMap"):
            for name, text in each["data"].items():
                (stage.volume(each["metadata"]["name"]) / name).write_text(text)
        for workload in self.all("StatefulSet") + self.all("Deployment"):
            for index in range(workload["spec"]["replicas"]):
                self._add_pod(workload, index)
        stage.hosts |= set(self.pods)

    def all(self, kind):
        return [each for each in self.objects if each["kind"] == kind]

    def selected_by(self, selector):
        return [host for host, (labels, _) in self.pods.items()
                if selector.items() <= labels.items()]

    def port(self, host, name):
        (port,) = (each["containerPort"] for each in self.pods[host][1]["coldshard"]["ports"]
                   if each["name"] == name)
        return port

    def start(self):
        for host in self.pods:
            self.stage.start(self.containers[host, "coldshard"])
        for host, (_, specs) in self.pods.items():
            for kind in {"livenessProbe", "readinessProbe"} & set(specs["coldshard"]):
                probe = specs["coldshard"][kind]["httpGet"]
                self.stage.await_probe(self.containers[host, "coldshard"],
                                       self.port(host, probe["port"]), probe["path"])

    def _add_pod(self, workload, index):
        spec, name = workload["spec"], f"{workload['metadata']['name']}-{index}"
        labels, pod = spec["template"]["metadata"]["labels"], spec["template"]["spec"]
        assert spec["selector"]["matchLabels"].items() <= labels.items()
        host = name
        if workload["kind"] == "StatefulSet":
            (service,) = (each["spec"] for each in self.all("Service")
                          if each["metadata"]["name"] == spec["serviceName"])
            assert service["clusterIP"] == "None" and service["selector"].items() <= labels.items()
            host = f"{name}.{spec['serviceName']}.{NAMESPACE}.svc"
        volumes = {each["name"]: self._source(each) or f"{each['name']}-{name}" for each in
                   pod["volumes"] + [c["metadata"] for c in spec.get("volumeClaimTemplates", [])]}
        self.pods[host] = labels, {each["name"]: each for each in pod["containers"]}
        for each in pod["containers"]:
            env = {variable["name"]: self._value(variable["valueFrom"], index)
                   for variable in each.get("env", [])}
            args = [re.sub(r"\$\((\w+)\)", lambda name: env[name[1]], arg)
                    for arg in each.get("args", [])]
            mounts = {mount["mountPath"]: self.stage.volume(volumes[mount["name"]])
                      for mount in each["volumeMounts"]}
            self.containers[host, each["name"]] = Container(
                host, args, env, each.get("workingDir", "/"), mounts)

    @staticmethod
    def _source(volume):
        """The name of a volume that pods share."""
        for kind, field in [("configMap", "name"), ("secret", "secretName"),
                            ("persistentVolumeClaim", "claimName")]:
            if kind in volume:
                return volume[kind][field]

    def _value(self, source, index):
        if secret := source.get("secretKeyRef"):
            return (self.stage.volume(secret["name"]) / secret["key"]).read_text()
        assert source["fieldRef"]["fieldPath"] == "metadata.labels['apps.kubernetes.io/pod-index']"
        return str(index)


@pytest.mark.parametrize("values", [SIDECAR, CLUSTER], ids=["sidecar", "cluster"])
def test_the_chart_passes_lint(values):
    done = helm(values | {"config": PROJECT}, "lint", "--strict")
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


def test_the_chart_is_for_this_release():
    version = re.search(r"project\(coldshard VERSION (\S+)",
                        (REPOSITORY / "CMakeLists.txt").read_text())[1]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version


def test_a_sidecar_drains_its_applications_database_and_outlives_its_pod(stage):
    chat = Chat(stage.volume("root-chat-coldshard-root-0") / "app.db")
    release = Release(stage, render(SIDECAR | {"config": draft_config(chat)}))
    (host,) = release.pods
    application = release.containers[host, "application"]
    assert application.path("/srv/root/app.db") == chat.path

    def call(*args):
        release.start()
        socket = application.path("/run/coldshard/api.sock")
        stage.await_probe(application, 9464, "/readyz")
        Process(stage.folder, [*args, "--server", f"unix:{socket}"]).finish()
        stage.stop(application)

    call("sweep", "--until-drained")
    chat.assert_drained()
    call("restore", "--all")
    chat.assert_restored()


def test_a_cluster_drains_a_database(stage):
    chat = Chat(stage.volume("database") / "app.db")
    stage.start_postgres("pg", "chart", "secret", "journal")
    (stage.volume("journal") / "url").write_text("postgresql://chart:secret@pg:5432/journal")
    config = draft_config(chat) + '[[identities]]\nname = "ops"\nrole = "admin"\nprojects = ["*"]\n'
    release = Release(stage, render(CLUSTER | {"config": config}))

    ca = Authority(stage.folder / "ca")
    (wanted,) = (each["spec"] for each in release.all("Certificate"))
    issued, admin = ca.issue(*wanted["dnsNames"], "127.0.0.1"), ca.issue("ops")
    for name, path in {"tls.crt": issued.certificate, "tls.key": issued.key,
                       "ca.crt": issued.ca}.items():
        (stage.volume(wanted["secretName"]) / name).write_bytes(path.read_bytes())
    release.start()

    (service,) = (each for each in release.all("Service") if "clusterIP" not in each["spec"])
    assert f"{service['metadata']['name']}.{NAMESPACE}.svc" in wanted["dnsNames"]
    (port,) = service["spec"]["ports"]
    one, two = (stage.address(host, release.port(host, port["targetPort"]))
                for host in release.selected_by(service["spec"]["selector"]))
    Process(stage.folder, ["sweep", "--until-drained", "--server", one, *admin.flags]).finish()
    chat.assert_drained()
    assert len(list(stage.folder.glob("volumes/coldshard-data-*-shard-?/data/shards/*/*.db"))) == 2
    Process(stage.folder, ["restore", "--all", "--server", two, *admin.flags]).finish()
    chat.assert_restored()

    (monitor,) = (each["spec"] for each in release.all("PodMonitor"))
    assert release.selected_by(monitor["selector"]["matchLabels"]) == list(release.pods)
    for host in release.pods:
        stage.await_probe(release.containers[host, "coldshard"],
                          release.port(host, monitor["podMetricsEndpoints"][0]["port"]), "/metrics")


def test_the_users_settings_and_sql_reach_the_config_unchanged():
    text = PROJECT + """
        [projects.sessions]
        query = '''SELECT "é\\", '{{ x }}' # $(y)\n\tFROM t'''
        [sweep]
        row_budget = 9007199254740993
        automatic = false"""
    given = tomllib.loads(text)
    (config_map,) = (each for each in render(SIDECAR | {"config": "\ufeff" + text})
                     if each["kind"] == "ConfigMap")
    rendered = tomllib.loads(config_map["data"]["coldshard.toml"])
    assert rendered["projects"][0]["sessions"] == given["projects"][0]["sessions"]
    assert rendered["sweep"] == given["sweep"]


@pytest.mark.parametrize("values, error", [
    (SIDECAR | {"config": ""}, "--set-file config="),
    (SIDECAR | {"config": "[[projects"}, "config is not TOML"),
    (SIDECAR | {"config": PROJECT.replace("app.db", "../app.db")}, "outside root.mountPath"),
    (SIDECAR | {"config": PROJECT + '[[shards]]\nname = "a"'}, "the chart sets `shards`"),
    (SIDECAR | {"config": PROJECT + '[journal]\nurl = "x"'}, "take journal.url out"),
    (SIDECAR | {"shard": {"replicas": 3}}, "'shard' not allowed"),
    ({}, "a sidecar needs root.application"),
    (CLUSTER | {"root": {}}, "root.application or root.existingClaim"),
    (CLUSTER | {"tls": {}}, "either tls.secretName or tls.issuerRef"),
    (CLUSTER | {"journal": {}}, "needs journal.secretName"),
    (CLUSTER | {"shards": {"replicas": 0}}, "/shards/replicas"),
])
def test_values_that_cannot_work_are_refused(values, error):
    done = helm({"config": PROJECT} | values, "template", "chat")
    assert done.returncode == 1 and error in done.stderr
