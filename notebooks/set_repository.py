"""Set the git URL that every notebook installs jaxnoise from, such as https://HOST/PATH."""

import argparse
import json
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("address", help="a git URL, or an empty string to install an uploaded wheel")
line = f"REPOSITORY = {json.dumps(parser.parse_args().address)}\n"

for path in Path(__file__).parent.glob("*.ipynb"):
    notebook = json.loads(path.read_text(encoding="utf-8"))
    for cell in notebook["cells"]:
        cell["source"] = [line if old.startswith("REPOSITORY =") else old for old in cell["source"]]
    path.write_text(json.dumps(notebook, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
