"""The table of `run` and `report`."""

from support.project import gpugauge
from support.recording import edited


def test_hosts_that_differ_only_at_the_end_are_told_apart(tmp_path):
    hosts = ["gpu-cluster-node-01", "gpu-cluster-node-02"]
    script = "UPDATE recording SET host = '{0}'; UPDATE devices SET uuid = uuid || '{0}'"
    files = [edited(tmp_path / host, script.format(host)) for host in hosts]

    table = gpugauge("report", *files).stdout

    assert all(f"\n{host}:gpu0 " in table for host in hosts)
