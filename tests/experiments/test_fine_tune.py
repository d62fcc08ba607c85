import json

import pytest

from experiments import fine_tune
from tests.features.tiny import write_bert


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::jaxnoise.DataWarning")
def test_results_are_added_to_the_file_and_scored_on_the_test_labels(tmp_path):
    bert = write_bert(tmp_path / "bert", num_hidden_layers=1)
    for name, labels in [("train", "ab"), ("test", "ba")]:  # Every test label is the other one.
        rows = [f"{'xy'[i % 2]} {'xy'[i % 2] * 9} w {i},{labels[i % 2]}" for i in range(40)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["text,label", *rows]))
    out, files = tmp_path / "out.json", [str(tmp_path / f"{n}.csv") for n in ("train", "test")]
    for row in ("frozen", "ce"):
        flags = [f"--model={bert}", f"--only={row}", "--epochs=1", "--max-tokens=8", f"--out={out}"]
        fine_tune.main([*files, *flags], standalone_mode=False)

    results = json.loads(out.read_text())
    assert results["frozen"]["balanced_accuracy"] < 10
    assert (results["ce"]["epochs"], results["ce"]["model"]["max_tokens"]) == (1, 8)
