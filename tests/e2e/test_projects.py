"""Many projects in one service, added and removed while it runs."""
import pytest

from support import chat
from support.api import Api, fails, key, serve
from support.site import Site
from support.toml_text import to_toml


@pytest.fixture
def tenant(site):
    """A second database, inside the folder where the service accepts new roots."""
    chat.create(site, {"a": 3})
    site.configure(service={"projects_dir": "tenants"})
    with Site(site.folder / "tenants/one") as tenant:
        chat.create(tenant, {"a": 7, "b": 2})
        yield tenant


def entry(tenant, **changes):
    project = tenant.project | {"name": "one", "root": "one/root.db"} | changes
    return to_toml({"projects": [project]})


def test_projects_keep_their_sessions_apart(site, tenant):
    api = serve(site)
    assert api.AddProject(config_toml=entry(tenant)).name == "one"
    assert api.ListProjects().names == ["app", "one"]
    with fails("INVALID_ARGUMENT", "BAD_REQUEST"):
        api.Locate(key=key("a"))
    assert "--project" in site.refused("sweep", status=2)
    api.Freeze(project="app")
    assert api.finish("Sweep", project="one").sessions == 2
    assert (site.root.count("messages"), tenant.root.count("messages")) == (3, 0)
    for name, owner in [("app", site), ("one", tenant)]:
        assert api.stream("a", project=name) == chat.session_rows(owner.twin, "a")


def test_an_added_project_outlives_a_restart_until_it_is_removed(site, tenant):
    (site.folder / "one.toml").write_text(entry(tenant))
    server = site.serve()
    site.run("project", "add", "one.toml")
    site.run("sweep", "--project", "one")
    server.kill()
    assert "one" in site.run("project", "list").stdout.split()
    server = site.serve()
    with fails("FAILED_PRECONDITION", "STILL_ARCHIVED"):
        Api(site).RemoveProject(project="one")
    site.run("restore", "--all", "--project", "one")
    site.run("project", "remove", "one")
    with fails("NOT_FOUND", "PROJECT_NOT_FOUND"):
        Api(site).GetStatus(project="one")
    server.stop()
    api = serve(site)
    assert api.ListProjects().names == ["app"]
    tenant.assert_matches_twin()
    api.AddProject(config_toml=entry(tenant))
    assert api.finish("Sweep", project="one").sessions == 2


def test_roots_are_confined_to_the_projects_folder(site, tenant):
    outside = site.folder / "tenants-other.db"
    outside.write_bytes(tenant.root.path.read_bytes())
    (site.folder / "tenants/link.db").symlink_to(outside)
    (site.folder / "tenants/up").symlink_to(site.folder)
    api = serve(site)
    for root in [f"../{outside.name}", str(outside), "link.db", f"up/{outside.name}"]:
        with fails("INVALID_ARGUMENT", "BAD_CONFIG") as caught:
            api.AddProject(config_toml=entry(tenant, root=root))
        assert "projects_dir" in caught.value.details()
    assert api.ListProjects().names == ["app"]


def test_nothing_can_be_added_without_a_projects_folder(site, tenant):
    del site.config["service"]["projects_dir"]
    site.configure()
    with fails("INVALID_ARGUMENT", "BAD_CONFIG"):
        serve(site).AddProject(config_toml=entry(tenant, root=str(tenant.root.path)))


def test_a_bad_project_is_refused_and_not_remembered(site, tenant):
    api = serve(site)
    for text in ["", "[[projects", entry(tenant, name="../one"), entry(tenant, root="absent.db"),
                 entry(tenant, tables=[{"name": "absent", "session_key": ["id"]}])]:
        with fails("INVALID_ARGUMENT", "BAD_CONFIG"):
            api.AddProject(config_toml=text)
    with fails("ALREADY_EXISTS"):
        api.AddProject(config_toml=entry(tenant, name="app"))
    assert api.ListProjects().names == ["app"]


def test_one_root_cannot_belong_to_two_projects(site, tenant):
    api = serve(site)
    api.AddProject(config_toml=entry(tenant))
    (site.folder / "two.toml").write_text(entry(tenant, name="two"))
    site.refused("project", "add", "two.toml", status=(1, 2))
    assert api.ListProjects().names == ["app", "one"]


def test_a_project_from_the_config_file_cannot_be_removed(site, tenant):
    site.serve()
    site.refused("project", "remove", "app", status=(1, 2))
    assert site.status()["project"] == "app"
