# TEMPORARY
# ruff: noqa: F401
from har_cli.operators.cosine import ONE, PROTOTYPE_BITS, Cosine
from har_cli.operators.project import MAX_RANK, PLACE_LIMIT, Project
from har_cli.operators.reject import UNKNOWN, Reject, with_unknown
from har_cli.operators.rerank import Rerank, reranked
