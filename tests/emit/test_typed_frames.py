"""Frames whose types or labels differ from the usual get the same answers everywhere in Python."""

from datetime import timedelta, timezone
from functools import cache
from types import ModuleType

import pandas as pd
import pytest

import rulegen

ZONES = {"named": "Europe/Paris", "offset": timezone(-timedelta(hours=9, minutes=30))}
FORMS = {
    "categorical": lambda times: times.astype("category"),
    "categorical without a zone": lambda times: times.dt.tz_localize(None).astype("category"),
    "UTC": lambda times: times.dt.tz_convert("UTC"),
    "categorical UTC": lambda times: times.dt.tz_convert("UTC").astype("category"),
    "objects in Tokyo": lambda times: times.dt.tz_convert("Asia/Tokyo").astype(object),
}


def generated(model, target):
    module = ModuleType(target)
    exec(model.emit(target), module.__dict__)
    return module


@cache
def learned(zone):
    times = pd.Series(pd.date_range("2024-03-24", periods=200, freq="97min", tz=ZONES[zone]))
    frame = pd.DataFrame({"ts": times, "y": ["AB"[time.hour > 11] for time in times]})
    model = rulegen.learn(frame, derive="hour(ts)", no_estimate=True)
    model = model.edit(add="ts <= 2024-03-25 -> B")
    return times, model, generated(model, "python"), generated(model, "pandas")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("zone", ZONES)
def test_typed_timestamps_are_read_in_the_zone_of_training(zone, form):
    times, model, by_row, by_frame = learned(zone)
    expected = ["AB"[time.hour > 11 or time.strftime("%F") <= "2024-03-25"] for time in times]
    frame = pd.DataFrame({"ts": FORMS[form](times)})
    assert list(model.predict(frame)) == expected
    assert by_frame.predict(frame).tolist() == expected
    assert [by_row.predict(row) for row in frame.to_dict("records")] == expected


def test_integer_column_labels_are_matched_as_text():
    frame = pd.DataFrame([[n % 3, n % 10, "AB"[n % 10 > 4]] for n in range(60)])
    by_frame = generated(rulegen.learn(frame, no_estimate=True), "pandas")
    assert by_frame.predict(frame).tolist() == frame[2].tolist()
    with pytest.raises(KeyError, match="1"):
        by_frame.predict(frame[[0]])
    with pytest.raises(ValueError, match="more than one column"):
        by_frame.predict(frame.set_axis(["1", 1, 2], axis=1))


def test_verify_converts_typed_timestamps_too():
    times, model, _, _ = learned("named")
    assert model.verify(data=pd.DataFrame({"ts": times.dt.tz_convert("UTC")})).passed
