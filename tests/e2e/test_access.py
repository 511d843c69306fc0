"""Who may call what."""
import json

import grpc
import pytest

from support import chat
from support.api import fails, key, mutation
from support.certificates import CHANNEL_OPTIONS, Authority
from support.reflection import list_rpcs
from support.secured import Secured
from support.site import Site
from support.toml_text import to_toml

# Written apart from the service's own table. A public RPC that is not named here is an admin's.
READS = {"ReadRows", "StreamRows", "ListSessions", "Locate", "Export", "Search", "GetIndexStatus",
         "ReadFeed", "StreamFeed", "CommitFeed", "ListConsumers", "GetStatus", "ListMigrations",
         "ListProjects", "ListShards"}
WRITES = {"Write", "WriteBatch", "DeleteSession"}
FILTERED = {"ListProjects"}
WHOLE_SERVICE = {"AddProject", "RemoveProject", "Backup", "Recover"}
ROLES = ["reader", "writer", "admin", "peer"]
REFUSED = "PERMISSION_DENIED"


@pytest.fixture
def secured(site):
    """Two projects, "app" and "other", and a node, so that the storage APIs are served too."""
    chat.create(site, {"a": 3, "b": 2})
    with Site(site.folder / "other") as other:
        chat.create(other, {"a": 7})
    site.configure(
        projects=[site.project, other.project | {"name": "other", "root": "other/root.db"}],
        nodes=[{"name": "spare", "address": "unix:spare.sock"}])
    return Secured(site)


def name_project(message, project):
    """Sets the outermost `project`, and returns the type of the part that has it, if any does."""
    parts = [message]
    for part in parts:
        if "project" in part.DESCRIPTOR.fields_by_name:
            part.project = project
            return part.DESCRIPTOR.name
        parts += [getattr(part, field.name) for field in part.DESCRIPTOR.fields
                  if field.message_type and field.label != field.LABEL_REPEATED]
    return None


def allowed_roles(rpc, rpcs):
    internal = any(name_project(each.request_type(), "") == "StoreRef"
                   for each in rpcs if each.service == rpc.service)
    if internal:
        return {"peer"}
    return set(ROLES[0 if rpc.name in READS else 1 if rpc.name in WRITES else 2:3])


def test_every_rpc_refuses_no_certificate_the_wrong_role_and_the_wrong_project(site, secured):
    holders = {(role, scope): secured.grant(f"{role}.{label}.test", role, scope)
               for role in ROLES
               for scope, label in [("app", "app"), ("other", "other"), ("*", "all")]}
    site.run("archive", "a", "--project", "app")
    server = secured.start()
    channels = {who: site.enter_context(holder.channel(secured.address))
                for who, holder in holders.items()}
    foreign = Authority(site.folder / "foreign").issue("admin.all.test")
    trusted = secured.ca.certificate.read_bytes()
    uncertified = [site.enter_context(channel) for channel in [
        grpc.insecure_channel(secured.address, CHANNEL_OPTIONS),
        grpc.secure_channel(
            secured.address, grpc.ssl_channel_credentials(trusted), CHANNEL_OPTIONS),
        grpc.secure_channel(secured.address, grpc.ssl_channel_credentials(
            trusted, foreign.key.read_bytes(), foreign.certificate.read_bytes()), CHANNEL_OPTIONS)]]
    unlisted = site.enter_context(secured.ca.issue("unlisted.test").channel(secured.address))
    rpcs = list_rpcs(channels["reader", "app"])
    assert {rpc.name for rpc in rpcs} > READS | WRITES | WHOLE_SERVICE | {"Copy", "Wipe", "Sweep"}
    migration = secured.api(holders["reader", "app"]).ListMigrations(
        include_closed=True).migrations[0].id

    permitted = []
    with site.unchanged():
        for rpc in rpcs:
            request = rpc.request_type()
            scoped = name_project(request, "app") and rpc.name not in WHOLE_SERVICE
            if "migration_id" in request.DESCRIPTOR.fields_by_name:
                request.migration_id, scoped = migration, True
            scopes = {"app", "other"} if rpc.name in FILTERED else {"app"} if scoped else set()
            assert {rpc.call(channel, request) for channel in uncertified} == {"UNAVAILABLE"}, rpc
            assert rpc.call(unlisted, request) == REFUSED, rpc
            roles = allowed_roles(rpc, rpcs)
            for (role, scope), channel in channels.items():
                if role in roles and scope in scopes | {"*"}:
                    permitted.append((rpc, channel, request))
                else:
                    assert rpc.call(channel, request) == REFUSED, (rpc, role, scope)
    assert {rpc for rpc, _, _ in permitted} == set(rpcs)
    for rpc, channel, request in permitted:
        assert rpc.call(channel, request) != REFUSED, rpc
    assert server.running


def test_a_caller_sees_only_its_own_projects(secured):
    one = secured.grant("one.test", "reader", "other")
    both = secured.grant("both.test", "reader", "app", "planned")
    everything = secured.grant("all.test", "reader")
    secured.start()
    assert secured.api(everything).ListProjects().names == ["app", "other"]
    api = secured.api(one)
    assert api.ListProjects().names == ["other"]
    assert api.GetStatus().project == "other"
    assert len(api.read("a", "messages")) == 7
    refusals = set()
    for project in ["app", "APP", "absent", "*"]:
        with fails(REFUSED, "ACCESS_DENIED") as caught:
            api.GetStatus(project=project)
        refusals.add(caught.value.details().replace(f"project {project}", ""))
    assert len(refusals) == 1
    for project, code in [("", "INVALID_ARGUMENT"), ("planned", "NOT_FOUND")]:
        with fails(code) as caught:
            secured.api(both).GetStatus(project=project)
        assert "other" not in caught.value.details()


def test_a_name_can_have_a_role_for_each_project(site, secured):
    holder = secured.grant("spiffe://example.test/app", "writer", "app")
    site.configure(
        identities=[holder.identity("writer", "app"), holder.identity("reader", "other")])
    secured.start()
    api = secured.api(holder)
    change = mutation("insert", "messages", id="new")
    assert api.write("a", change).changed_rows == 1
    assert len(api.read("a", "messages", project="other")) == 7
    with fails(REFUSED):
        api.write("a", change, project="other")


def test_only_an_exact_alternative_name_is_an_identity(secured):
    secured.grant("admin.example.test", "admin")
    secured.start()
    issue = secured.ca.issue
    assert secured.api(issue("first.test", "ADMIN.example.test")).ListProjects().names
    for holder in [issue("x.test", common_name="admin.example.test"), issue("*.example.test"),
                   issue("admin.example.test.x"), issue("127.0.0.1")]:
        with fails(REFUSED):
            secured.api(holder).ListProjects()


def test_exporting_everything_takes_an_admin(site, secured):
    writer, admin = (secured.grant(f"{role}.test", role, "app") for role in ["writer", "admin"])
    server = secured.start()
    site.run("export", "a", "--out", "one.db", *secured.flags(writer))
    said = site.refused("export", "--all", "--out", "all.db", *secured.flags(writer))
    assert "writer.test is no admin" in said and "[[identities]]" in said
    site.run("export", "--all", "--out", "all.db", *secured.flags(admin))
    refusal, = [json.loads(line) for line in server.stderr.splitlines() if '"refused"' in line]
    assert (refusal["caller"], refusal["method"]) == (
        "writer.test", "/coldshard.v1.SessionService/Export")


def test_a_peer_reaches_only_the_stores_and_nodes_that_it_should(site, secured):
    scoped = secured.grant("scoped.test", "peer", "app")
    site.configure(service={"projects_dir": "."})
    secured.start()
    channel = site.enter_context(scoped.channel(secured.address))
    rpcs = {rpc.name: rpc for rpc in list_rpcs(channel)}

    def call(name, **fields):
        return rpcs[name].call(channel, rpcs[name].request_type(**fields))

    own = {"project": "app"}
    assert call("Describe", store=own) == "OK"
    borrowed = to_toml({"projects": [site.project | {"root": "other/root.db"}]})
    assert call("Describe", store=own | {"definition": borrowed}) == REFUSED
    assert call("SearchRoot", store=own, shards=[{"project": "other"}]) == REFUSED
    # A source is a name that the node looks up in its own config, and never an address.
    assert call("Copy", step={"store": own, "peer_shard": "elsewhere"}) == "UNAVAILABLE"
    unknown = own | {"added_shards": {"elsewhere": secured.monitor}}
    assert call("Copy", step={"store": unknown, "peer_shard": "elsewhere"}) == "INVALID_ARGUMENT"


def test_the_socket_stays_an_admins_door(site, secured):
    secured.start()
    site.run("archive", "a", "--project", "app")
    assert site.json("locate", "a", "--project", "app")[0]["tier"] == "archive"


def test_a_malformed_or_unknown_call_is_answered(site, secured):
    api = secured.api(secured.grant("admin.test", "admin"))
    secured.start()
    with fails("INTERNAL"):
        api.channel.unary_unary("/coldshard.v1.SessionService/Locate")(b"\xff")
    with fails("UNIMPLEMENTED"):
        api.channel.unary_unary("/coldshard.v1.SessionService/Absent")(b"")
    assert api.Locate(project="app", key=key("a")).key == key("a")


@pytest.mark.parametrize("change, said", [
    ({"role": "root"}, '"reader", "writer", "admin", "peer"'),
    ({"projects": []}, "list their names"),
    ({"projects": ["*", "app"]}, "list their names"),
    ({"name": "*.example.test"}, "pattern"),
    ({"project": "app"}, "did you mean `projects`"),
])
def test_a_bad_identity_is_refused(site, change, said):
    chat.create(site, {"a": 3})
    site.configure(identities=[{"name": "a.test", "role": "reader", "projects": ["app"]} | change])
    assert said in site.refused("serve", status=2)
