"""A Tsetlin machine's strongest rules, and their votes on one window."""

import json
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from har_cli.explain import Findings, Request
from har_cli.explain.tsetlin import pictures
from har_cli.explain.tsetlin.rules import Rule, rules
from har_cli.models.tsetlin.model import Tsetlin
from har_cli.operators.threshold import unpack


def _listing(ranked: Sequence[Rule], patch_s: float) -> str:
    lines = [
        "A rule votes when all its lines hold somewhere in the window.",
        f"Times run from the start of a {patch_s:.3g} s patch.",
        "motion is the distance from the window's mean; change is the difference from the step before.",
    ]
    for rule in ranked:
        lines.append(
            f"\nClause {rule.clause}: {rule.weight:+} for {rule.label}. "
            f"It fires on {rule.fires_on_class:.0%} of that class's training windows "
            f"and {rule.fires_on_others:.0%} of the others."
        )
        lines += [f"    {line}" for line in rule.text]
    return "\n".join(lines) + "\n"


def explain(model: Tsetlin, request: Request) -> Findings:
    step_s, folder = model.booleanizer.step_seconds, request.folder
    every, patch_s = rules(model, request.train), model.patch * step_s
    ranked, best = [], []
    for k in request.classes:
        of_class = sorted((r for r in every if r.label == model.classes[k]), key=lambda r: -r.strength)
        ranked += of_class
        # The strongest that vote for a class describe it; those against it describe other classes.
        best += [rule for rule in of_class if rule.weight > 0][: request.top]

    window = request.peers.take(np.array([request.index]))
    _, matches = next(model.clauses.matches(model.literal_rows(window.x)))
    matched = unpack(matches.view(np.uint8), 1)[..., 0]  # [clause, position]
    voted = sorted((rule for rule in every if matched[rule.clause].any()), key=lambda r: -abs(r.strength))
    sums = dict(zip(model.classes, model.scores(window.x)[0].tolist(), strict=False))
    winner, second = sorted(sums, key=lambda name: -sums[name])[:2]
    in_favour = [rule for rule in voted if rule.label == winner and rule.weight > 0]
    against = [rule for rule in voted if rule.label == winner and rule.weight < 0]
    truth = model.classes[window.y[0]]
    verdict = "rightly" if winner == truth else f"wrongly (it is {truth})"
    summary = (
        f"The model says {winner}, {verdict}: {len(in_favour)} clauses voted for it and {len(against)} "
        f"against. Its votes sum to {sums[winner]}, and those of {second} to {sums[second]}."
    )

    def vote(rule: Rule) -> Findings:
        matched_s = np.round(np.flatnonzero(matched[rule.clause]) * step_s, 6).tolist()
        facts = {key: getattr(rule, key) for key in ("clause", "label", "weight", "text")}
        return facts | {"matched_s": matched_s}

    (folder / "rules.txt").write_text(_listing(ranked, patch_s), encoding="utf-8", newline="\n")
    (folder / "rules.json").write_text(json.dumps(list(map(asdict, ranked))), encoding="utf-8")
    (folder / "votes.json").write_text(json.dumps(list(map(vote, voted))), encoding="utf-8")
    pictures.window(folder / "window.png", model, window.x, truth)
    pictures.clauses(folder / "stencils.png", model, best)
    pictures.templates(folder / "templates.png", model, request.classes)
    shown = {rule.clause: matched[rule.clause] for rule in in_favour[:24] + against[:8]}
    pictures.votes(folder / "votes.png", model, window.x, shown, summary)
    return {
        "summary": summary,
        "patch_s": patch_s,
        "step_s": step_s,
        "rules": list(map(asdict, best)),
        "predicted": winner,
        "class_sums": sums,
        "votes": list(map(vote, in_favour[: request.top] + against[: request.top])),
    }
