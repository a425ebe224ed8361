"""usage: peak_memory.py FILE...

For each, a line of JSON: the bytes that decoding was admitted for, those that it took, and what it
says with too little memory. In a process of its own, where freed memory goes back to the system.
"""

import json
import re
import resource
import sys
from pathlib import Path

from app.errors import ShapeseekError
from app.imaging import open_document


def status_bytes(name):
    return 1024 * int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


for path in sys.argv[1:]:
    with open_document(Path(path)) as document:
        Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
        before = status_bytes("VmRSS")
        document.render(1, 256)
        taken, refusal = status_bytes("VmHWM") - before, None
        _, hard = limits = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (status_bytes("VmData") + taken // 2, hard))
        try:
            document.render(1, 256)
        except ShapeseekError as error:
            refusal = str(error)
        resource.setrlimit(resource.RLIMIT_DATA, limits)
        admitted = document._decoding_bytes(0, 256 / max(document.page_sizes[0]))
        print(json.dumps([admitted, taken, refusal]), flush=True)
