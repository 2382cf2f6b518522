"""Explanations of a Tsetlin machine: its rules, and the votes on one window."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from har_cli.explain import Explanation, Request, stencils
from har_cli.explain.rules import Rule, rules
from har_cli.models.tsetlin.model import Tsetlin
from har_cli.program.tsetlin import unpack


def _plain(rule: Rule) -> dict[str, Any]:
    return {**asdict(rule), "text": rule.lines}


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
        lines += [f"    {line}" for line in rule.lines]
    return "\n".join(lines) + "\n"


def explain(model: Tsetlin, request: Request) -> Explanation:
    clauses, step_s, folder = model.clauses, model.booleanizer.step_seconds, request.folder
    every = rules(model, request.train)
    by_class = {
        k: sorted(
            (rule for rule in every if clauses.owner[rule.clause] == k), key=lambda rule: -rule.strength
        )
        for k in request.classes
    }
    # The strongest that vote for a class describe it; those against it describe other classes.
    best = {k: [rule for rule in own if rule.weight > 0][: request.top] for k, own in by_class.items()}

    rows = model.literal_rows(request.case.x)
    sums = clauses.run(rows)[0, 0]
    _, alive = next(clauses.matches(rows))
    matched = unpack(alive.view(np.uint8), 1)[..., 0]  # [clause, position]
    voted = sorted(np.flatnonzero(matched.any(axis=1)).tolist(), key=lambda j: -abs(every[j].strength))
    votes = [
        {
            "clause": j,
            "label": every[j].label,
            "weight": every[j].weight,
            "matched_s": np.round(np.flatnonzero(matched[j]) * step_s, 6).tolist(),
            "text": every[j].lines,
        }
        for j in voted
    ]
    winner, second = np.argsort(-sums, kind="stable")[:2].tolist()
    truth = model.classes[request.case.y[0]]
    ayes = [j for j in voted if clauses.owner[j] == winner and clauses.weights[j] > 0]
    noes = [j for j in voted if clauses.owner[j] == winner and clauses.weights[j] < 0]
    verdict = "rightly" if model.classes[winner] == truth else f"wrongly (it is {truth})"
    summary = (
        f"The model says {model.classes[winner]}, {verdict}: {len(ayes)} clauses voted for it "
        f"and {len(noes)} against, a sum of {sums[winner]} to {sums[second]} for {model.classes[second]}."
    )

    ranked = [rule for own in by_class.values() for rule in own]
    patch_s = model.patch * step_s
    (folder / "rules.txt").write_text(_listing(ranked, patch_s), encoding="utf-8", newline="\n")
    (folder / "rules.json").write_text(json.dumps(list(map(_plain, ranked))), encoding="utf-8")
    (folder / "votes.json").write_text(json.dumps(votes), encoding="utf-8")
    stencils.window(folder / "window.png", model, request.case.x, truth)
    stencils.clauses(folder / "stencils.png", model, [rule for own in best.values() for rule in own])
    stencils.templates(folder / "templates.png", model, request.classes)
    stencils.votes(
        folder / "votes.png", model, request.case.x, sums, matched, [*ayes[:24], *noes[:8]], summary
    )

    findings = {
        "patch_s": patch_s,
        "step_s": step_s,
        "rules": [_plain(rule) for own in best.values() for rule in own],
        "predicted": model.classes[winner],
        "class_sums": dict(zip(model.classes, sums.tolist(), strict=True)),
        "votes": [votes[voted.index(j)] for j in ayes[: request.top] + noes[: request.top]],
    }
    return Explanation(summary, findings)
