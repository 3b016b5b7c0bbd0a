"""Writes the dashboards: python configs/grafana/generate.py [FOLDER]"""

import json
import sys
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder
from health import health
from plant import plant
from unit import unit

# The SDK fills these in: it would tuck links into a menu, and auto is for interval variables.
UNWANTED = ("placement", "inControlsMenu"), ("auto", False), ("auto_count", 30), ("auto_min", "10s")


def tidy(pairs):
    return {key: value for key, value in pairs if (key, value) not in UNWANTED}


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "dashboards"
    for make in (plant, unit, health):
        model = json.loads(json.dumps(make(), cls=JSONEncoder), object_pairs_hook=tidy)
        text = json.dumps(model, indent=1, sort_keys=True, ensure_ascii=False)
        (folder / f"{make.__name__}.json").write_text(text + "\n", encoding="utf-8")
