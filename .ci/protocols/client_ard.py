"""Usage: client_ard.py DEMO REFERRING_REGISTRY SCHEMAS. hf-discover searches and navigates."""

import json
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

from jsonschema import validate

demo, referring, schemas = sys.argv[1:]


def names(*arguments: str) -> list[str]:
    program = Path(sys.executable).with_name("hf-discover")
    output = subprocess.run([program, *arguments, "--json"], check=True, stdout=subprocess.PIPE).stdout
    return [result["displayName"] for result in json.loads(output).get("results", [])]


# Each of the demo's agents is on an IP address.
for query, expected in ("weather forecast", "Skyward Weather"), ("翻译", "译桥翻译助手"):
    assert names("search", query, "--registry-url", f"{demo}/ard")[0] == expected
    assert expected in names("navigate", demo, query)
assert "Skyward Weather" in names("navigate", referring, "weather", "--follow-referrals")
assert "Skyward Weather" not in names("navigate", referring, "weather", "--no-follow-referrals")

schema = json.loads(Path(schemas, "ard-0.9-manifest.json").read_text())
manifest = json.load(urlopen(f"{demo}/.well-known/ard.json"))
listed = json.load(urlopen(f"{demo}/ard/agents"))["items"]
assert len(listed) > 10
validate(manifest | {"entries": manifest["entries"] + listed}, schema)
print("hf-discover searches, navigates and follows a referral; every entry meets ARD's schema")
