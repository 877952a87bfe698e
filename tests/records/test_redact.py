"""Which text is masked, and which is left alone."""

import json
import random
import string

import pytest

from axsweep.records.redact import Redactor, same_but_for_masks

SECRET = "Zq8Lw3XkP0vB7nYt5RdC"
NO_VARIABLES = Redactor({})


@pytest.mark.parametrize(
    "form",
    [
        "GET https://host/a?access_token={}&page=2 failed",
        "https://host/a?sv=2024&sig={}",
        "https://host/a?X-Amz-Signature={}",
        "clone of 'https://{}@host/repo.git' failed",
        "https://{}:@host",
        "rtsp://me:{}@camera/1",
        "Authorization: Basic {}",
        "{{'authorization': 'Token {}'}}",
        "Cookie: session={}",
        "X-Api-Key: {}",
        "host=db password={} user=me",
        "env.DB_PASS={}",
        "cmd=run --api-key={}",
        "environ({{'HF_TOKEN': '{}'}})",
        '{{"env.dbPassword":"{}"}}',
        "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_even_a_plain_word_is_masked_where_a_secret_belongs(form):
    masked = NO_VARIABLES.text(form.format("swordfish"))
    assert ("swordfish" in masked, "***" in masked) == (False, True)
    assert NO_VARIABLES.text(masked) == masked


@pytest.mark.parametrize(
    "token", ["hf_" + "aB" * 17, "ghp_" + "a1" * 18, "AKIA" + "Q" * 16, f"sk-proj-{SECRET}", f"eyJ{SECRET}.{SECRET}.x"]
)
def test_a_well_known_form_of_token_is_masked_anywhere(token):
    assert NO_VARIABLES.text(f"refused ({token})") == "refused (***)"


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://camera:554/realmonitor?channel=1&subtype=0&profile=Profile_1_1920x1080",
        "postgresql://axsweep@db.example.org/lab",
        "ssh://git@host/repo",
        "hf://owner/repo@0123456789abcdef0123456789abcdef01234567/model.onnx",
        "run is not key=value; KeyError: 'token'; pass=latency",
        "TOKENIZERS_PARALLELISM=false MAX_TOKENS=4096 HF_TOKEN_PATH=/run/token",
        '{"url":"http://host:80/a","mail":"me@example.org"}',
        "mask-rcnn-resnet50-fpn-coco-int8",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert NO_VARIABLES.text(text) == text


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OMP_NUM_THREADS", "4"),
        ("KMP_AFFINITY", "granularity=fine,compact,1,0"),
        ("LD_LIBRARY_PATH", "/nix/store/b6gvzjyb2pg0kjfwrjmg1vfhh54ad73z-cuda/lib:/usr/lib"),
        ("CUDA_VISIBLE_DEVICES", "GPU-8932f937-d72c-4106-c12f-20bd9faed9f6"),
        ("SHA", "3f786850e387550fdab836ed7e6dc881de23001b"),
        ("SDK", "1.10.0rc2+cu121"),
        ("NET", "MobileNetV3Large224Int8"),
        ("NET", "yolov8n_640x640_fp16_b1"),
        ("ISA", "AVX512_CORE_AMX_FP16"),
        ("SORT_KEY", "fps"),
        ("cache_key", "onnx-linux-v2"),
        ("s3_key", "models/2027/yunet.onnx"),
        ("FIRST_PASS", "fast"),
        ("BRANCH", "feature/PROJ-1234-faster-letterbox"),
    ],
)
def test_an_ordinary_variable_may_be_stored(name, value):
    masks = Redactor({name: value, "HF_TOKEN": SECRET})
    assert [masks.value(key, value) for key in (f"env.{name}", "tags.x", "git.commit")] == [value] * 3


def test_a_random_value_under_any_name_is_nearly_always_known_and_never_stays_in_a_log():
    chance, known = random.Random(17), 0
    for _ in range(300):
        alphabet = chance.choice([string.ascii_letters + string.digits, string.ascii_lowercase + string.digits])
        value = "".join(chance.choices(alphabet, k=chance.randint(24, 48)))
        masks = Redactor({"THING": value})
        known += masks.value("tags.x", value) == "***"
        assert masks.inherited_values(f"got {value}.", "") == "got ***."
    assert known >= 294


def test_a_password_that_is_also_a_word_is_masked_in_a_log_but_not_in_a_path():
    masks = Redactor({"POSTGRES_PASSWORD": "axsweep"})
    assert masks.output("logging in with axsweep") == "logging in with ***"
    assert masks.value("model.path", "/srv/axsweep/a.onnx") == "/srv/axsweep/a.onnx"


def test_masked_json_is_still_json():
    point = {"env": {"DB_PASS": 'a"b\\c d', "X": SECRET, "OMP_NUM_THREADS": "4"}, "path": "http://h/a?token=abc"}
    expected = {"env": {"DB_PASS": "***", "X": "***", "OMP_NUM_THREADS": "4"}, "path": "http://h/a?token=***"}
    assert json.loads(NO_VARIABLES.text(json.dumps(point))) == expected


def test_copies_are_the_same_only_if_they_agree_around_their_masks():
    assert same_but_for_masks({"log": ["a secret b"]}, {"log": ["a *** b"]})
    assert not same_but_for_masks({"log": ["a secret b"]}, {"log": ["a *** c"]})
    assert not same_but_for_masks({"fps": 1}, {"fps": 2})
