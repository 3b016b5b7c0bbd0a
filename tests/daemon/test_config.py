import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stillwatch.config import load_config, parse_config
from stillwatch.config.schema import json_schema
from stillwatch.model.errors import UserError
from stillwatch_engine.settings import FOREVER

ROOT = Path(__file__).parents[2]
SMALL = """\
mqtt:
  url: mqtt://127.0.0.1:1883
groups:
  stills:
    units: [column-1, column-2]
    sensors: [abv, level]
sources:
  - topic: plant/{unit}/{sensor}
"""


def in_group(line):
    return SMALL.replace("sources:", f"    {line}\nsources:")


def test_defaults():
    config = parse_config(SMALL, Path("/etc/stillwatch/config.yaml"))
    found = config.settings("stills")
    assert (found.period, found.learn, found.lateness, found.twin_wait) == (60, 10_080, 2, 15)
    assert config.address == ("127.0.0.1", 19883)
    assert config.state_dir == Path("/etc/stillwatch/state")


def test_a_group_overrides_the_top_level_and_a_sensor_its_group():
    text = in_group("period: 10s\n    hold: 1m").replace("level]", "{level: {hold: forever}}]")
    found = parse_config(text + "period: 5m\nlearn: 1h\n").settings("stills")
    assert (found.period, found.learn, found.holds) == (10, 360, (6, FOREVER))


def test_names_that_yaml_would_take_for_other_types_stay_as_written():
    config = parse_config(SMALL.replace("column-1, column-2", "01, NO, 1.10, 1:30"))
    assert list(config.group_of) == ["01", "NO", "1.10", "1:30"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(tmp_path, encoding):
    (tmp_path / "c.yaml").write_bytes(SMALL.replace("\n", "\r\n").encode(encoding))
    assert load_config(tmp_path / "c.yaml").groups == parse_config(SMALL).groups


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALL + "perod: 1m", "line 9, perod: unknown key 'perod'; did you mean 'period'?"),
        (SMALL + "period: 60", "line 9, period: '60' is not a duration"),
        (SMALL + "learn: 5m", "learn is 5 samples"),
        (SMALL + "retention: 6m", "line 9, retention: 6m is 6 minutes, not months"),
        (SMALL + "retention: 18 M", "18 minutes, not months"),
        (SMALL.replace("  url", "  usrname: u\n  url"), "'usrname'; did you mean 'username'?"),
        (SMALL + "state_dir: ~no-such-user", "is a / missing?"),
        (SMALL + "listen: 19883", "write it like 127.0.0.1:19883"),
        (SMALL + "timezone: Mars/Olympus", "is not a time zone"),
        (SMALL + "groups: {}", "line 9: the key 'groups' is given twice"),
        (SMALL.replace("  url", "\turl"), "not tabs"),
        (SMALL.replace("mqtt://", "mqtt://me:hunter2@"), "not in the URL"),
        (SMALL.replace("abv, level", "abv, abv"), "'abv' is listed twice"),
        (in_group("hold: soon"), "line 7, groups.stills.hold: 'soon' is not a duration"),
        (in_group("stopped_when: levl < 5"), "did you mean 'level'?"),
        (in_group("stopped_when: open('x')"), "is not allowed"),
        (in_group("wear: {fouling: {limit: 3}}"), "wear.fouling uses 'fouling'"),
        (in_group("conditions: [abv]"), "only one of"),
        ("a: " + "[" * 10_000, "line 1"),
        ("a: " + "[" * 30 + "]" * 30, "at most 20 levels"),
        ("a: &a [*a]", "at most"),
        ("".join(f"k{n}: &k{n} [{f'*k{n - 1},' * 9 * bool(n)} x]\n" for n in range(12)), "at most"),
        ("", "a config is a YAML mapping"),
    ],
)
def test_a_mistake_is_named_with_its_place(text, message):
    with pytest.raises(UserError, match=re.escape(message)) as error:
        parse_config(text)
    assert str(error.value).startswith("stillwatch.yaml")
    assert "hunter2" not in str(error.value)


PLACES_OF_SECRETS = [
    "mqtt:\n  url: mqtt://h\n  username: u\n  password: SECRET",
    "mqtt: {url: 'mqtts://h', tls: {key_password: SECRET}}",
    "mqtt: {url: 'mqtt://h', password:SECRET}",
    "mqtt:\n  url: mqtt://user:SECRET",
    "webhooks:\n- url: http://h\n  token: SECRET",
    "webhooks:\n- url: SECRET",
    "webhooks: [{url:SECRET}]",
    "webhooks: [{url: 'http://h', headers: {Authorization:Bearer SECRET}}]",
    "webhooks:\n- url: http://h\n  timeout: 10s\n    token:SECRET",
    "heartbeat:\n  url: http://h\n  headers:\n    X-Key: SECRET",
]
UNQUOTED = [
    *("!Abc123", "!!Abc123", "!!int Abc123", "!Abc123!x", "*Abc123", "@Abc123", "%Abc123"),
    *("{Abc123}", "{text:Abc123}", "{Abc123: x}", "{text: {Abc123}}", "{Abc123, Abc123}"),
    *("{{Abc123}}", "[Abc123]", "x,Abc123", "x: Abc123", "'Abc123", '"\\Abc123"', "|Abc123"),
]


@pytest.mark.parametrize("place", PLACES_OF_SECRETS)
def test_a_mistyped_secret_is_placed_but_never_repeated(place):
    refused = 0
    for typed in UNQUOTED:
        text = "groups: {g: {units: [a], sensors: [x]}}\n" + place.replace("SECRET", typed)
        try:
            said = parse_config(text).model_dump_json()  # as the journal has it
        except UserError as error:
            said, refused = str(error), refused + 1
            assert re.match(r"stillwatch.yaml, line [2-6]", said), said
        assert "bc123" not in said.lower(), typed
    assert refused > 10


@pytest.mark.parametrize(("units", "most"), [(2, 500), (16, 312), (64, 78)])
def test_a_daemon_takes_no_group_too_wide_to_keep(units, most):
    def config(sensors):
        return parse_config(
            SMALL.replace("column-1, column-2", ",".join(f"u{n}" for n in range(units))).replace(
                "abv, level", ",".join(f"s{n}" for n in range(sensors))
            )
        )

    assert config(most).broker()
    with pytest.raises(UserError, match=f"at most {most}"):
        config(most + 1).broker()


def test_secrets_come_from_files_and_the_environment_and_never_print(tmp_path, monkeypatch):
    (tmp_path / "word").write_text("from-file\n")
    monkeypatch.setenv("WORD", "from-env")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    cases = {
        "0123": "0123",
        "{file: word}": "from-file",
        "{env: WORD}": "from-env",
        "{credential: word}": "from-file",
    }
    for given_as, word in cases.items():
        text = SMALL.replace("groups:", f"  username: u\n  password: {given_as}\ngroups:")
        config = parse_config(text, tmp_path / "c.yaml")
        assert config.mqtt.password.reveal() == word
        assert word not in repr(config.mqtt) + config.mqtt.model_dump_json()


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.data())
def test_a_mangled_config_is_taken_or_refused_cleanly(data):
    text = (
        in_group("wear: {f: {value: abv, limit: 3}}") + "period: 1m\nwebhooks: [{url: 'http://h'}]"
    )
    words = re.split(r"(\W)", text)
    oddities = [
        "",
        "~",
        "[]",
        "{}",
        "-1",
        "1e999",
        "!!binary x",
        "!!int a",
        "&a",
        "*a",
        "<<",
        "? ",
        "\0",
    ]
    for _ in range(data.draw(st.integers(1, 3))):
        words[data.draw(st.integers(0, len(words) - 1))] = data.draw(st.sampled_from(oddities))
    with suppress(UserError):
        config = parse_config("".join(words))
        assert all(config.settings(name).learn > 0 for name in config.groups)


def test_the_example_config_is_valid_and_shows_every_key():
    text = (ROOT / "configs/stillwatch.yaml").read_text()
    assert parse_config(text).broker()
    schema = json_schema()
    keys = {
        key for part in (schema, *schema["$defs"].values()) for key in part.get("properties", ())
    }
    assert {key for key in keys if not re.search(rf"\b{key}:", text)} == set()
    everything = re.sub(r"(?m)^( *)#(?=[\w-]| {2,}[\w-])", r"\1", text)
    assert everything != text
    assert parse_config(everything).groups["stills"].wear
