"""CPU quotas, read from trees that are laid out as Linux lays out its cgroups."""

import pytest

from netconf_runtime.backend import cores


@pytest.fixture
def core_count(monkeypatch, tmp_path):
    def count(groups, mounts, files):
        """`mounts` are (root, mount point, file system)."""
        lines = [
            f"3{index} 27 0:33 {root} {tmp_path}/{point} rw,relatime shared:4 - {kind} cgroup rw"
            for index, (root, point, kind) in enumerate(mounts)
        ]
        for name, text in (files | {"cgroup": groups, "mountinfo": "\n".join(lines)}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return cores.core_count()

    monkeypatch.setattr(cores, "PROCESS", tmp_path)
    monkeypatch.setattr(cores, "usable_cores", lambda: set(range(8)))
    return count


@pytest.mark.parametrize(("quota", "count"), [("max", 8), ("50000", 1), ("250000", 3), ("1600000", 8)])
def test_a_container_has_no_more_cores_than_its_quota(quota, count, core_count):
    assert core_count("0::/", [("/", "fs", "cgroup2")], {"fs/cpu.max": f"{quota} 100000"}) == count


@pytest.mark.parametrize(("outer", "inner", "count"), [("200000", "max", 2), ("200000", "400000", 2), ("max", "1", 1)])
def test_the_least_quota_of_nested_cgroups_holds(outer, inner, count, core_count):
    quotas = {"pods": outer, "pods/a b/job": inner, "other": "100000"}
    files = {f"my fs/{group}/cpu.max": f"{quota} 100000" for group, quota in quotas.items()}
    assert core_count("0::/pods/a b/job", [("/", r"my\040fs", "cgroup2")], files) == count


@pytest.mark.parametrize(("root", "folder"), [("/", "docker/abc"), ("/docker/abc", "."), ("/docker", "abc")])
@pytest.mark.parametrize(("quota", "count"), [(-1, 8), (150000, 3)])
def test_cgroup_v1_on_the_host_and_in_a_container(root, folder, quota, count, core_count):
    groups = "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n1:name=systemd:/other\n0::/"
    mounts = [("/", "unified", "cgroup2"), ("/", "cpuset", "cgroup"), (root, "cpu,cpuacct", "cgroup")]
    files = {f"cpu,cpuacct/{folder}/cpu.cfs_quota_us": quota, f"cpu,cpuacct/{folder}/cpu.cfs_period_us": 50000}
    others = {"cpu,cpuacct/other/cpu.cfs_quota_us": 1, "cpu,cpuacct/other/cpu.cfs_period_us": 50000}
    assert core_count(groups, mounts, files | others) == count


@pytest.mark.usefixtures("core_count")
def test_without_cgroups_all_usable_cores_count():
    assert cores.core_count() == 8
