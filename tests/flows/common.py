import polars as pl

from tests.standins import smol_tokenizer


def computed(run):
    """The stages that called the model, with their numbers of calls."""
    return dict(run.stage_costs.filter(pl.col("requests") > 0)["stage", "requests"].rows())


def decisions(run):
    return run.final_answers.drop("run_id").rows()


def say(text, response):
    """For a scripted model: the next token of `text`, until the response leaves or ends it."""
    tokenizer, said = smol_tokenizer(), ""
    for piece in tokenizer.pieces(tokenizer.encode(text)):
        if said == response:
            return {piece: 0.9}
        said += piece
    return None
