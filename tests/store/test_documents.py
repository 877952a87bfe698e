import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from axsweep.errors import UserError
from axsweep.store.documents import Documents

OBJECTS = [{"model": "straße\u2028", "fps": 1.5}, {"result": {"list": [1, None]}}]
LINES = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in OBJECTS)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


def reader(data):
    return Documents(io.BufferedReader(io.BytesIO(data)))


@pytest.mark.parametrize(
    "data",
    [
        LINES.encode(),
        LINES.strip().encode("utf-8-sig"),
        LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
        LINES.replace("\n", "\r").encode(),
        b"".join(line.encode("utf-8-sig") for line in LINES.split("\n")),
        json.dumps(OBJECTS).encode(),
        json.dumps(OBJECTS, indent="\t").encode(),
        "\n".join(json.dumps(each, indent=2) for each in OBJECTS).encode(),
    ],
)
def test_a_file_reads_alike_however_it_was_saved(data):
    assert list(reader(data)) == OBJECTS


@given(
    st.lists(st.dictionaries(st.text(), VALUES, max_size=3), max_size=4), st.sampled_from([None, 0, 2]), st.booleans()
)
def test_any_objects_come_back_as_they_were_written(objects, indent, as_list):
    text = "\n".join(json.dumps(each, indent=indent) for each in ([objects] if as_list else objects))
    assert list(reader(text.encode())) == objects


def test_json_lines_are_read_no_further_than_the_object_in_hand():
    stream = io.BytesIO(LINES.encode() * 100_000)
    documents = iter(Documents(io.BufferedReader(stream)))
    assert next(documents) == OBJECTS[0]
    assert stream.tell() < 100_000


def test_a_place_is_a_line_and_in_a_list_also_an_item():
    read = reader(b'{"a": 1}{"a": 2}\n\n{\n "a": 3\n}\n[\n{}, {}]\n{}')
    items = [f"line 6, item {number} of the list" for number in (1, 2)]
    assert [read.place for _ in read] == ["line 1", "line 1", "line 3", *items, "line 8"]


FAULTS = {
    "cut short": (b'{"a": 1, "b"\n{"a": 2}\n', "isn't valid JSON"),
    "cut in a string": (b'{"a": "b', "Unterminated string"),
    "csv": (b"model,fps\n", "expected a JSON object"),
    "latin-1": (b'{"a": "stra\xdfe"}\n', "aren't UTF-8"),
    "key twice": (b'{"a": 1, "a": 2}\n', "the key a is given twice"),
    "open list": (b'[{"a": 1}', "cut short"),
    "fault in a later line": (b'{\n "a": 1\n "b": 2\n}', "at line 6"),
    "list of numbers": (b"[1]", "expected a JSON object"),
    "long item": (b'[{"a": "' + b"x" * 16_000_000 + b'"}]', "over 16,000,000 characters"),
    "deep": (b'{"a":' + b"[" * 40 + b"]" * 40 + b"}", "nested over 32"),
    "endlessly deep": (b'{"a":' * 100_000, "nested over 32"),
    "long": (b'{"a": "' + b"x" * 20_000_000, "over 16,000,000 characters"),
    "many values": (b'{"a": [' + b"0," * 100_000 + b"0]}", "over 100,000 values"),
    "long key": (b'{"' + b"k" * 1001 + b'": 1}', "key of over 1,000"),
    "long number": (b'{"a": ' + b"9" * 5000 + b"}", "thousands of digits"),
}


@pytest.mark.parametrize(("bad", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named_with_its_line(bad, message):
    read = reader(LINES.encode() + b"\n" + bad)
    with pytest.raises(UserError, match=message):
        list(read)
    assert read.line == 4
