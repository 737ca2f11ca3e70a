"""The README's examples, so that tests run what it says."""

import re
from pathlib import Path

SDK = Path(__file__).parents[2]


def write_examples(folder):
    text = (SDK / "README.md").read_text()
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", text, re.DOTALL):
        (folder / name).write_text(code)
