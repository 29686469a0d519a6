"""NVLink and its fabric, beside nvidia-smi."""

import re

import smi_xml


def run(rig):
    theirs = {smi_xml.address(gpu): gpu for gpu in rig.smi_log().iterfind("gpu")}
    for address, gpu in rig.gpus().items():
        metrics, attributes = gpu["metrics"], gpu["attributes"] or {}
        listing = rig.smi("nvlink", "-s", "-i", address, statuses=range(256))
        speeds = dict(re.findall(r"Link (\d+): ([\d.]+) GB/s", listing))
        up = {link for link, state in metrics.get("link_up_state", {}).items() if state}

        rig.expect(up == speeds.keys(), f"{address} has {len(up)} links up, of {len(speeds)}")
        if speeds:
            ours = metrics.get("link_speed_bytes_per_second", {})
            rig.expect(
                all(abs(ours.get(link, 0) - float(speeds[link]) * 1e9) < 2e6 for link in speeds),
                f"{address} link speeds: {set(ours.values())} ({set(speeds.values())} GB/s)",
            )
            rig.expect(
                all(
                    up <= metrics.get(f"link_{way}_bytes", {}).keys()
                    for way in ("transmit", "receive")
                ),
                f"{address} has traffic counters for each link",
            )
            peers = {attributes.get(f"link.{link}.peer", "unknown") for link in up}
            rig.note(f"{address} peers: {', '.join(sorted(peers))}")

        state = smi_xml.text(theirs[address], "fabric/state")
        if state not in (None, "Not Supported"):
            rig.expect(
                attributes.get("fabric.state") == state.lower().replace(" ", "_"),
                f"{address} fabric: {attributes.get('fabric.state')} ({state})",
            )
    rig.note(rig.gpugauge("links"))
