import pytest

from ombud import InputError, Policy
from tests.support.command import ombud

RULE = "rules:\n  - id: spam\n    title: Spam\n    text: No adverts.\n    action: remove_content\n"


def load(tmp_path, text):
    path = tmp_path / "policy.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return Policy.load(path)


def test_the_default_policy_has_the_clauses_that_agents_know():
    actions = {rule.id: rule.action for rule in Policy.load().rules}
    assert actions["protected_characteristics"] == "remove_content"
    assert actions["political_criticism"] == actions["news_reporting"] == "allow_content"
    assert actions["satire"] == actions["warning_label"] == "add_warning_label"
    assert actions["escalation"] == actions["self_harm"] == "escalate"


def test_the_version_follows_the_content_and_not_the_layout(tmp_path):
    version = load(tmp_path, RULE).version
    assert load(tmp_path, "# A comment\n" + RULE.replace("\n", "\r\n")).version == version
    assert load(tmp_path, RULE.encode("utf-16")).version == version
    assert load(tmp_path, RULE.replace("adverts", "links")).version != version


def test_a_policy_without_a_general_rule_gets_one(tmp_path):
    assert load(tmp_path, RULE).general.permits("remove_content")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (RULE.replace("title", "titel"), ["line 3", "Did you mean 'title'"]),
        (RULE.replace("remove_content", "remove_contnet"), ["line 5", "mean 'remove_content'"]),
        (RULE.replace("remove_content", "warn"), ["line 5", "mean 'add_warning_label'"]),
        (RULE.replace("    text: No adverts.\n", ""), ["line 2", "'text' is missing"]),
        (RULE + RULE.removeprefix("rules:\n"), ["line 6", "used twice"]),
        (RULE + "    action: escalate\n", ["line 6", "given twice"]),
        (RULE + "    categories: scam\n", ["line 6", "must be a list"]),
        (RULE + "  - [", ["not valid YAML"]),
        ("", ["line 1"]),
        ("name: Empty\n", ["needs 'rules'"]),
        ("rules: !!python/object/apply:os.getcwd []\n", ["line 1", "not valid YAML"]),
        (b"name: caf\xe9 \xff\n", ["UTF-8"]),
        (
            "agents:\n  actions: [{id: restart}]\n  roles: [{id: a, actions: [restrat]}]\n",
            ["line 3", "mean 'restart'"],
        ),
        ("rules: " + "[" * 50 + "]" * 50, ["nested more than"]),
        ("a: &a [*a]\n", ["more than 50,000 values"]),
        (
            "a0: &a0 [x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20)),
            ["more than 50,000 values"],
        ),
        ("#" * 1_000_001, ["limit"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_bad_policy_is_refused_with_its_place(tmp_path, text, words):
    with pytest.raises(InputError) as error:
        load(tmp_path, text)
    for word in ["policy.yaml", *words]:
        assert word in str(error.value)


def test_init_writes_a_policy_that_checks_and_never_overwrites_an_edit(tmp_path):
    path = tmp_path / "policy.yaml"
    ombud("policy", "init", path)
    assert ombud("policy", "check", path, "--json").json()["version"] == Policy.load().version
    path.write_text(RULE)
    assert "exists already" in ombud("policy", "init", path, expect=2).err
    assert path.read_text() == RULE
