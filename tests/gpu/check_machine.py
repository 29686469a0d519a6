"""The commands that describe the machine, and a capture of it to keep."""

import tarfile


def run(rig):
    archive = rig.output / "capture.tar"
    rig.gpugauge("capture", "--force", archive)
    with tarfile.open(archive) as tar:
        files = {each.name: tar.extractfile(each).read() for each in tar if each.isfile()}
    answers = b"".join(text for name, text in files.items() if name.endswith("answers/nvml"))
    for address, gpu in rig.gpus().items():
        secrets = filter(None, (gpu["uuid"], (gpu["attributes"] or {}).get("serial")))
        rig.expect(
            address.encode() in answers
            and not any(secret.encode() in text for secret in secrets for text in files.values()),
            f"{archive} has the answers of {address}, without its UUID or serial number",
        )

    # After the capture, which is what a failure here would be studied from.
    rig.note(rig.gpugauge("status"))
    rig.note(rig.gpugauge("health", statuses=(0, 3)))
    rig.note(rig.gpugauge("clocks"))
