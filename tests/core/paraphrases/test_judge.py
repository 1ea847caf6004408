import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from ppcv.core.datasets import load_dataset
from ppcv.core.model.errors import InputError
from ppcv.core.model.settings import Settings
from ppcv.core.model.trace import Vetting
from ppcv.core.paraphrases.deberta import Deberta
from ppcv.core.paraphrases.judge import load_judge, vet
from tests.benchmarks.vetting import labelled_pairs

JUDGE = Settings.model_fields["judge"].default
JAM = "Ida fills 6 jars with jam, and 2 of the jars break. How many jars are still whole?"
SOUND = "Of the 6 jars that Ida fills with jam, 2 break. How many remain unbroken?"
UNSOUND = JAM.replace("are still whole", "does she fill")


def test_the_graph_agrees_with_transformers_but_for_quantisation(tmp_path):
    torch = pytest.importorskip("torch")
    from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

    torch.manual_seed(0)
    config = DebertaV2Config(
        **{"vocab_size": 50, "hidden_size": 64, "pooler_hidden_size": 64, "intermediate_size": 128},
        **{"num_hidden_layers": 2, "num_attention_heads": 4, "num_labels": 3},
        **{"relative_attention": True, "position_buckets": 16, "max_position_embeddings": 32},
        **{"norm_rel_ebd": "layer_norm", "share_att_key": True, "pos_att_type": ["p2c", "c2p"]},
        position_biased_input=False,
        initializer_range=0.15,
    )
    theirs = DebertaV2ForSequenceClassification(config).eval()
    theirs.save_pretrained(tmp_path)
    ours = Deberta(config.to_dict(), str(tmp_path / "model.safetensors"))
    for length in (1, 7, 30, 45):
        ids = np.random.default_rng(length).integers(1, 50, length).tolist()
        expected = theirs(torch.tensor([ids])).logits[0].tolist()
        assert ours.logits(ids) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(
    ("text", "rejection"),
    [
        (SOUND, None),
        (JAM.replace("still whole", "unbroken"), None),
        (UNSOUND, "meaning changed"),
        (JAM.replace("with jam", "with jam, then 6 more"), "meaning changed"),
    ],
)
def test_the_default_judge(text, rejection):
    verdict = vet(JUDGE, JAM, text)
    assert verdict.rejection == rejection
    assert verdict.score < 0.9 if rejection else verdict.score > 0.9


def test_paraphrases_that_real_models_wrote_are_kept_where_they_are_valid():
    """The pairs are model-labelled. 409 are valid, and 99 are not."""
    pairs = labelled_pairs(Path(__file__).with_name("written_tuning.csv"))
    kept = Counter(kind for kind, *texts in pairs if vet(JUDGE, *texts).rejection is None)
    assert (kept["valid"] >= 0.85 * 409, kept["invalid"] <= 14) == (True, True)


def test_the_demo_comes_with_paraphrases_that_pass_every_check():
    for row in load_dataset("demo").questions.iter_rows(named=True):
        found = [vet(JUDGE, row["question"], text).rejection for text in row["paraphrases"]]
        assert found == [None] * (3 if row["choices"] else 4)


def test_a_score_is_the_same_with_any_number_of_threads(monkeypatch):
    script = f"from ppcv.core.paraphrases.judge import vet; print(vet(*{(JUDGE, JAM, SOUND)}))"
    printed = set()
    for threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        printed.add(subprocess.check_output([sys.executable, "-c", script], text=True))
    assert printed == {f"{vet(JUDGE, JAM, SOUND)}\n"}


def test_the_rules_alone_give_no_score():
    assert vet("rules", JAM, SOUND) == Vetting(None, None)
    assert vet("rules", JAM, JAM.replace("jars are", "jars are not")) == Vetting(
        "sense reversed", 0
    )


@pytest.mark.parametrize(
    ("config", "cause"),
    [(None, "lacks config.json"), ("{", "Expecting"), ('{"model_type": "bert"}', "another kind")],
)
def test_a_folder_that_holds_no_judge_is_refused(tmp_path, config, cause):
    if config:
        (tmp_path / "config.json").write_text(config)
    with pytest.raises(InputError, match=f"Cannot load the judge .*{cause}.* Set judge in"):
        load_judge(str(tmp_path))


def test_vet_needs_neither_torch_nor_prefect(folder, monkeypatch):
    monkeypatch.delenv("PPCV_JUDGE", raising=False)
    rows = [
        {"id": str(n), "question": JAM, "paraphrase": p} for n, p in enumerate((SOUND, UNSOUND))
    ]
    (folder / "pairs.json").write_text(json.dumps(rows))
    script = (
        "import sys; sys.modules.update(torch=None, prefect=None);"
        "from ppcv.cli.main import main; main()"
    )
    command = [sys.executable, "-c", script, "vet", "pairs.json", "--format", "json"]
    kept, rejected = json.loads(subprocess.check_output(command))
    assert list(kept) == ["id", "rejection", "score"]
    assert (kept["rejection"], rejected["rejection"]) == (None, "meaning changed")
    assert rejected["score"] < kept["score"]


@pytest.mark.parametrize(
    ("content", "verdicts"),
    [
        (
            f'Question;Paraphrase\n"{JAM}";"{SOUND}"\n"{JAM}";\n"{JAM}";"{SOUND}"\n',
            [("1", None), ("2", "empty"), ("3", None)],
        ),
        (
            f'id,question,paraphrases\nq,"{JAM}","{SOUND}|{SOUND.replace("6", "7")}"\n',
            [("q/1", None), ("q/2", "numbers changed")],
        ),
        (
            'question,paraphrase,choices\nWhat floats?,Does cork float?,"[""cork"", ""lead""]"\n',
            [("1", "reveals options")],
        ),
    ],
)
def test_vet_reads_pairs_and_question_files(ppcv, folder, monkeypatch, content, verdicts):
    monkeypatch.setenv("PPCV_JUDGE", "rules")
    (folder / "pairs.csv").write_text(content)
    rows = json.loads(ppcv("vet", "pairs.csv", "--format", "json").out)
    assert [(row["id"], row["rejection"]) for row in rows] == verdicts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("question,other\nWhy?,How so?\n", "has no paraphrase column among 'question', 'other'"),
        ("question,paraphrase\n,How so?\n", "line 2: the question is empty"),
    ],
)
def test_vet_refuses_a_bad_file(ppcv, folder, content, message):
    (folder / "pairs.csv").write_text(content)
    outcome = ppcv("vet", "pairs.csv")
    assert outcome.code == 2
    assert message in outcome.err
