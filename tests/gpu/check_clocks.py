"""The state of the clocks, beside nvidia-smi's. It only reads: no lock is taken or cleared."""


def run(rig):
    states = {state["pci"]: state for state in rig.json("clocks")["devices"]}
    for gpu in rig.smi_log().findall("gpu"):
        state = states[gpu.get("id").lower()[-len("0000:00:00.0") :]]
        name = state["id"]
        rig.note(f"{name} is {state['mode']}: {state['detail']}; its holder is {state['holder']}")
        rig.expect(state["status"] != "invalid", f"{name} gives a state, or lacks the means to")

        by_memory_clock = {
            megahertz(memory.find("value")): memory.findall("supported_graphics_clock")
            for memory in gpu.iter("supported_mem_clock")
        }
        if not by_memory_clock:
            rig.skip(f"nvidia-smi lists no supported clocks for {name}")
            continue
        theirs = sorted(megahertz(step) for step in by_memory_clock[max(by_memory_clock)])
        ours = [round(hertz / 1e6) for hertz in state["supported_hertz"] or ()]
        rig.expect(ours == theirs, f"{name} has {len(ours)} steps; nvidia-smi has {len(theirs)}")


def megahertz(element):
    return int(element.text.split()[0])
