"""Holds the API to a small model of the contract, through seeded sequences of calls."""

from dataclasses import dataclass, field

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from rankloop_api import TAG, event, ok
from support.feedback import lift_rate_limits, verdicts

MAX_EVENTS, MAX_PAIRS, MAX_TAGS = 5, 7, 2
EVENT_IDS = st.sampled_from("abcdef")
QUERIES = st.sampled_from(["q", "Q"])
TEXTS = st.sampled_from(["v", "w", "x", "y", "z\0", "q"])
TAGS = st.sets(st.sampled_from(["s", "t", TAG]), max_size=2)
PICK = st.integers(0, 11)
STALENESS = st.sampled_from([0, 0, 0, 1])


class Refused(Exception):
    pass


def refuse_if(condition, code):
    if condition:
        raise Refused(code)


@dataclass
class Event:
    query: str
    texts: list
    state: str = "unreviewed"
    revision: int = 1
    request: tuple = ()


@dataclass
class Pair:
    texts: tuple
    tags: set
    origin: str
    revision: int = 1
    sources: list = field(default_factory=list)


@dataclass
class Model:
    """Each method gives the status of a success, or raises the code of a refusal."""

    events: dict = field(default_factory=dict)
    pairs: list = field(default_factory=list)
    added: int = 0

    def report(self, event_id, query, texts):
        if old := self.events.get(event_id):
            refuse_if((old.query, old.texts) != (query, texts), "idempotency_conflict")
            return 200
        refuse_if(len(self.events) == MAX_EVENTS, "retrieval_dataset_quota_exceeded")
        self.events[event_id] = Event(query, texts)
        return 201

    def erase(self, event_id):
        refuse_if(not self.events.pop(event_id, None), "retrieval_event_not_found")
        return 204

    def set_state(self, event_id, state, revision):
        found = self.events[event_id]
        refuse_if(revision != found.revision, "revision_conflict")
        refuse_if(found.state == "promoted", "retrieval_event_not_promotable")
        found.revision += found.state != state
        found.state = state
        return 200

    def promote(self, event_id, kept, mode, revision):
        found, request = self.events[event_id], (sorted(kept), mode, revision)
        if found.request == request:
            return 200
        refuse_if(revision != found.revision, "revision_conflict")
        refuse_if(found.state != "unreviewed", "retrieval_event_not_promotable")
        others = [text for rank, text in enumerate(found.texts, 1) if rank not in kept]
        negative = others[0] if mode == "auto" else None
        positives = dict.fromkeys(found.texts[rank - 1] for rank in sorted(kept))
        before = len(self.pairs)
        for pair in self._store(found.query, positives, negative, {TAG}, TAG):
            pair.sources.append(event_id)
        self.added += len(self.pairs) - before
        found.state, found.revision, found.request = "promoted", revision + 1, request
        return 200

    def save(self, anchor, positive, negative, tags):
        before = len(self.pairs)
        self._store(anchor, [positive], negative, tags, "manual")
        return 201 if len(self.pairs) > before else 200

    def edit(self, pair, texts, tags, revision):
        refuse_if(revision != pair.revision, "revision_conflict")
        others = [each for each in self.pairs if each is not pair]
        self._check_labels(texts[0], [texts[1]], texts[2], others)
        refuse_if(any(each.texts == texts for each in others), "embedding_example_conflict")
        pair.revision += (texts, tags) != (pair.texts, pair.tags)
        pair.texts, pair.tags = texts, tags
        return 200

    def _store(self, anchor, positives, negative, tags, origin):
        self._check_labels(anchor, positives, negative, self.pairs)
        wanted = [(anchor, positive, negative) for positive in positives]
        reused = [pair for pair in self.pairs if pair.texts in wanted]
        new = [Pair(t, tags, origin) for t in wanted if t not in [pair.texts for pair in reused]]
        refuse_if(len(self.pairs) + len(new) > MAX_PAIRS, "embedding_dataset_capacity_exceeded")
        refuse_if(any(len(pair.tags | tags) > MAX_TAGS for pair in reused), "tag_limit_reached")
        for pair in reused:
            pair.revision += not tags <= pair.tags
            pair.tags = pair.tags | tags
        self.pairs += new
        return reused + new

    @staticmethod
    def _check_labels(anchor, positives, negative, pairs):
        known = [pair.texts for pair in pairs if pair.texts[0] == anchor]
        is_positive = negative in [*positives, *(texts[1] for texts in known)]
        refuse_if(is_positive, "retrieval_feedback_label_conflict")
        is_negative = any(texts[2] in positives for texts in known)
        refuse_if(is_negative, "retrieval_feedback_positive_conflict")
        refuse_if(negative == anchor, "embedding_example_conflict")


def agree(response, expect, *arguments):
    try:
        expected = expect(*arguments)
    except Refused as refusal:
        (expected,) = refusal.args
    assert verdicts([response]) == {expected: 1}


class Reviewer(RuleBasedStateMachine):
    def __init__(self, ds):
        super().__init__()
        self.ds, self.model, self.pair_ids = ds, Model(), []
        lift_rate_limits(ds)
        ds.set_limits(
            max_retained_events=MAX_EVENTS,
            max_training_examples=MAX_PAIRS,
            max_tags_per_pair=MAX_TAGS,
        )

    def pick_event(self, pick, staleness):
        event_id = [*self.model.events][pick % len(self.model.events)]
        return event_id, max(1, self.model.events[event_id].revision - staleness)

    @initialize()
    def start_with_an_inbox(self):
        for event_id, texts in zip("abcd", ("vwx", "wvy", "xxv", "vwx"), strict=True):
            self.report(event_id, "q", [*texts])

    @rule(event_id=EVENT_IDS, query=QUERIES, texts=st.lists(TEXTS, min_size=3, max_size=3))
    def report(self, event_id, query, texts):
        response = self.ds.report(event(event_id, query, texts))
        agree(response, self.model.report, event_id, query, texts)

    @precondition(lambda self: self.model.events)
    @rule(pick=PICK)
    def repeat(self, pick):
        event_id, revision = self.pick_event(pick, 0)
        known = self.model.events[event_id]
        receipt = ok(self.ds.report(event(event_id, known.query, known.texts)))
        assert (receipt["state"], receipt["revision"]) == (known.state, revision)

    @rule(event_id=EVENT_IDS)
    def erase(self, event_id):
        agree(self.ds.delete(f"/retrieval-events/{event_id}"), self.model.erase, event_id)

    @precondition(lambda self: self.model.events)
    @rule(pick=PICK, staleness=STALENESS, state=st.sampled_from(["skipped", "unreviewed"]))
    def set_state(self, pick, staleness, state):
        event_id, revision = self.pick_event(pick, staleness)
        response = self.ds.set_state(event_id, state, revision)
        agree(response, self.model.set_state, event_id, state, revision)

    @precondition(lambda self: self.model.events)
    @rule(
        pick=PICK,
        staleness=STALENESS,
        kept=st.lists(st.integers(1, 3), min_size=1, max_size=2, unique=True),
        mode=st.sampled_from(["auto", "none"]),
    )
    def promote(self, pick, staleness, kept, mode):
        event_id, revision = self.pick_event(pick, staleness)
        response = self.ds.promote(event_id, kept, revision=revision, negative_mode=mode)
        agree(response, self.model.promote, event_id, kept, mode, revision)

    @rule(anchor=QUERIES, positive=TEXTS, negative=st.none() | TEXTS, tags=TAGS)
    def save(self, anchor, positive, negative, tags):
        response = self.ds.save(positive, negative, anchor, tags=sorted(tags))
        agree(response, self.model.save, anchor, positive, negative, tags)

    @precondition(lambda self: self.model.pairs)
    @rule(
        pick=PICK,
        staleness=STALENESS,
        texts=st.tuples(QUERIES, TEXTS, st.none() | TEXTS),
        tags=TAGS,
    )
    def edit(self, pick, staleness, texts, tags):
        at = pick % len(self.pair_ids)
        pair = self.model.pairs[at]
        revision = pair.revision + staleness
        fields = {"anchor": texts[0], "positive": texts[1], "negative": texts[2] or ""}
        response = self.ds.edit(self.pair_ids[at], revision, tags=sorted(tags), **fields)
        agree(response, self.model.edit, pair, texts, tags, revision)

    @precondition(lambda self: self.model.pairs)
    @rule(pick=PICK)
    def delete(self, pick):
        at = pick % len(self.pair_ids)
        ok(self.ds.delete(f"/training-pairs/{self.pair_ids[at]}"), 204)
        del self.model.pairs[at]

    @invariant()
    def holds_what_the_model_holds(self):
        pairs = self.ds.pairs()[::-1]
        self.pair_ids = [pair["id"] for pair in pairs]
        assert self.model.pairs == [
            Pair(
                (pair["anchor"], pair["positive"], pair.get("negative")),
                set(pair["tags"]),
                pair["origin"],
                pair["revision"],
                [source["event_id"] for source in pair["sources"]],
            )
            for pair in pairs
        ]
        events = self.model.events.values()
        states = [each.state for each in events]
        self.ds.assert_counts(
            waiting_events=states.count("unreviewed"),
            skipped_events=states.count("skipped"),
            promoted_events=states.count("promoted"),
            retained_text_bytes=sum(len(each.query + "".join(each.texts)) for each in events),
            training_examples=len(pairs),
            training_examples_added=self.model.added,
        )

    def teardown(self):
        lines = self.ds.lines("/retrieval-export")
        assert [(line["event_id"], line["state"], line["revision"]) for line in lines] == [
            (event_id, each.state, each.revision) for event_id, each in self.model.events.items()
        ]
        tags = [tag for pair in self.model.pairs for tag in pair.tags]
        counted = ok(self.ds.project.get("/tags"))["data"]
        assert counted == [{"name": t, "pair_count": tags.count(t)} for t in sorted(set(tags))]


def test_the_api_does_what_the_model_does(replicated, owner):
    seeded = settings(
        max_examples=15,
        stateful_step_count=30,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Reviewer(owner.new_project().new_dataset()), settings=seeded)
