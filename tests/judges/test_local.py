"""The judge `local` with its real model. `make bench-facts` runs these."""

import json

import pytest

from kgwork import KgworkError
from kgwork._judges.claims import Claim
from kgwork._judges.judges import open_judge
from kgwork._models.entailment import DEFAULT_MODEL, is_installed
from tests.judges.mill import BAKERY, FACTS, MILL, case, passes

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not is_installed(), reason="`make bench-facts` runs it")]

SUBTLE = [
    (Claim("Piet Lom", "OWNER", "Crumb Bakery"), BAKERY, True),
    (Claim("Crumb Bakery", "OWNER", "Piet Lom"), BAKERY, True),
    (Claim("Piet Lom", "OWNS", "Crumb Bakery"), BAKERY, True),
    (Claim("Crumb Bakery", "ownedBy", "Piet Lom"), BAKERY, True),
    (Claim("Piet Lom", "OWNS", "Daily Loaf", end_aliases=("Crumb Bakery",)), BAKERY, True),
    (Claim("Piet Lom", "OWNS", "Crumb Bakery"), "Piet Lom does not own Crumb Bakery.", False),
    (Claim("Acme", "ACQUIRED", "Zenith"), "Zenith bought Acme in 1990.", False),
    (Claim("Acme", "FOUNDED_IN", "1991"), "Acme was founded in 1990.", False),
]


@pytest.mark.parametrize(("claim", "text", "is_stated"), FACTS + SUBTLE)
def test_it_flags_what_is_not_stated(claim, text, is_stated):
    assert passes(open_judge("local", None, None), claim, text) == is_stated


def test_odd_text_gets_a_score():
    claims = [
        Claim("\ud800", "IS", "x " * 2000),
        Claim("", "", ""),
        Claim("\u5317\u4eac", "\u4f4d\u4e8e", "\u4e2d\u56fd"),
    ]
    scores = open_judge("local", None, None).score([case(claim, "\u5317\u4eac" * 900) for claim in claims])
    assert all(0 <= score <= 1 for score in scores)


def refusal(folder):
    with pytest.raises(KgworkError) as raised:
        open_judge("local", str(folder), None).score([case(FACTS[0][0], MILL)])
    return str(raised.value)


def test_a_folder_needs_a_label_a_tokenizer_and_weights(tmp_path, capsys):
    import transformers

    config = transformers.AutoConfig.from_pretrained(DEFAULT_MODEL)
    config.update({"num_hidden_layers": 1, "hidden_size": 12, "pooler_hidden_size": 12})
    assert "cannot be loaded" in refusal(tmp_path)
    transformers.DebertaV2Config().save_pretrained(tmp_path)
    assert "no label for entailment" in refusal(tmp_path)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(tmp_path)
    assert "cannot be loaded" in refusal(tmp_path)
    transformers.AutoTokenizer.from_pretrained(DEFAULT_MODEL).save_pretrained(tmp_path)
    capsys.readouterr()
    assert open_judge("local", str(tmp_path), None).score([case(FACTS[0][0], MILL)])[0] > 0
    assert capsys.readouterr().err == ""


def test_a_models_own_code_is_not_run(tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "config.json").write_text(
        json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Own"}})
    )
    assert "no code of its own" in refusal(tmp_path)
    assert not (tmp_path / "ran").exists()
