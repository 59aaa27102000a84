"""Holds a history against the model. Each rule yields the guarantee that was broken, and how."""

import bisect
import collections
import itertools
import math

from faults.history import Violation
from faults.loads import Quality, target_of
from faults.storage import TORN
from support.api import Event, Session, Signal, WaitResponse

# The guarantee that publishing such a load would break.
FORBIDDEN = {Quality.BAD: "G2", Quality.UNCHECKABLE: "G5"}


def check(history, model):
    rules = [
        readers_see_current_versions,
        audits_tell_the_truth,
        only_what_passed_is_published,
        publishes_have_signals,
        outcomes_stand,
        answers_follow_the_log,
        no_publish_overtakes_another,
        retries_get_the_first_answer,
        requests_act_once,
        watchers_get_the_log,
        no_internal_errors,
    ]
    return [Violation(*found) for rule in rules for found in rule(history, model)]


class Highest:
    """Of some (time, number) pairs, the highest number before a given time."""

    def __init__(self, pairs):
        pairs = sorted(pairs)
        self._times = [time for time, _ in pairs]
        self._highest = [0, *itertools.accumulate((number for _, number in pairs), max)]

    def before(self, time):
        return self._highest[bisect.bisect_left(self._times, time)]


def known_revisions(history):
    """What any client had heard of, by when."""
    replies = [call for call in history.calls if hasattr(call.reply, "revision")]
    return Highest(
        [(call.end, call.reply.revision) for call in replies]
        + [(delivery.end, delivery.response.cursor.revision) for delivery in history.deliveries]
    )


def session_ids(call):
    return call.request.session_ids if call.method == "PublishGroup" else [call.request.session_id]


def publish_calls(history):
    return [call for call in history.calls if call.method in ("Publish", "PublishGroup")]


def readers_see_current_versions(history, model):
    """A read gives a published version, no older than any signal or read that came before it."""
    known = known_revisions(history)
    asked = {}
    for call in publish_calls(history):
        for session_id in session_ids(call):
            asked[session_id] = min(call.start, asked.get(session_id, math.inf))

    for target, versions in model.versions.items():
        places = collections.defaultdict(list)
        for place, version in enumerate(versions):
            places[version.content].append(place)
        ends, newest = [], [0]
        for read in sorted((r for r in history.reads if r.target == target), key=lambda r: r.end):
            where = f"at {read.end:.3f}, {target}"
            if strange := [content for content in read.contents if content not in places]:
                rule, what = diagnose(strange[0], model)
                yield rule, f"{where} {what}"
                continue
            signalled = model.version_at(target, known.before(read.start))
            oldest = max(signalled, newest[bisect.bisect_left(ends, read.start)])
            fitting = [p for content in read.contents for p in places[content] if p >= oldest]
            if not fitting:
                rule, what = ("G3", "signalled") if oldest == signalled else ("G4", "read")
                yield rule, f"{where} lacked revision {versions[oldest].revision}, already {what}"
                continue
            session = versions[min(fitting)].session
            if session and asked.get(session.id, 0) > read.end:
                yield "G2", f"{where} showed session {session.id} before it was to be published"
            ends.append(read.end)
            newest.append(max(newest[-1], min(fitting)))


def diagnose(content, model):
    """Says what is wrong with a content that no version has."""
    if TORN in content:
        return "G2", "could not be parsed"
    published = {version.session.run_key for version in model.published()}
    for name, group in itertools.groupby(content, key=lambda row: row.load):
        rows, load = list(group), model.loads.get(name)
        if not load or not set(rows) <= set(load.rows):
            return "G1", f"had rows that no audit saw, as {name}"
        if len(set(rows)) < len(rows):
            return "G6", f"had the load {name} twice"
        if len(rows) < load.size:
            return "G2", f"had a part of the load {name}"
        if load.quality in FORBIDDEN:
            return FORBIDDEN[load.quality], f"had the {load.quality.name} load {name}"
        if name not in published:
            return "G3", f"had the load {name}, which never got a signal"
    return "G4", "had a set of loads that no order of its publishes gives"


def audits_tell_the_truth(history, model):
    for call in history.answered("Audit"):
        load, results = model.load_of(call.reply), call.reply.report.results
        flawed = load.quality in (Quality.BAD, Quality.TOLERATED)
        expected = ["FAILED" if flawed else "PASSED", "PASSED"]
        expected += ["ERROR"] if load.quality == Quality.UNCHECKABLE else []
        found = [r.Outcome.Name(r.outcome).removeprefix("OUTCOME_") for r in results]
        if found != expected:
            details = [result.details for result in results]
            yield "G5", f"the audit of {load.name} gave {found}, not {expected}: {details}"


def only_what_passed_is_published(_history, model):
    for version in model.published():
        session, load = version.session, model.load_of(version.session)
        if version.content is None:
            yield "G1", f"session {session.id} published what is no load and no earlier version"
        if load and load.quality in FORBIDDEN:
            yield FORBIDDEN[load.quality], f"the {load.quality.name} load {load.name} was published"
        for event in model.events_of(session.id, Event.KIND_RAISED) if load else []:
            if (event.status == Signal.STATUS_READY) != (load.quality == Quality.GOOD):
                yield "G2", f"the signal of {load.name} misstates its audit"


def publishes_have_signals(_history, model):
    for session in model.sessions.values():
        expected = [session.revision] if session.state == Session.STATE_PUBLISHED else []
        for kind in (Event.KIND_PUBLISHED, Event.KIND_RAISED):
            found = [event.revision for event in model.events_of(session.id, kind)]
            if found != expected:
                yield "G3", f"session {session.id}: {Event.Kind.Name(kind)} {found}, not {expected}"


def outcomes_stand(history, model):
    """An end that a client was told of is the end. A group has one."""
    for call in history.calls:
        told = [call.reply] if isinstance(call.reply, Session) else []
        for session in getattr(call.reply, "sessions", told):
            final = model.sessions.get(session.id, Session())
            ended = session.state in (Session.STATE_PUBLISHED, Session.STATE_ROLLED_BACK)
            if not final.id or (ended and final.revision != session.revision):
                yield "G3", f"what {call.method} said of session {session.id} did not last"
    for call in publish_calls(history):
        revisions = {model.sessions.get(id, Session()).revision for id in session_ids(call)}
        if len(revisions) > 1:
            yield "G3", f"the group of {call.request_id} was published in part"
        if call.error == "CONFLICT" and any(revisions):
            yield "G4", f"{call.request_id} was told of a conflict, but published"


def answers_follow_the_log(history, model):
    """Polls and waits give the signals of one revision, and of none that was already past."""
    known = known_revisions(history)
    for call in history.answered("BatchGetSignals", "Wait"):
        reply, who = call.reply, f"{call.client} at {call.end:.3f}"
        if reply.revision < known.before(call.start):
            yield "G7", f"{who} was answered from the past, as of revision {reply.revision}"
        for signal in reply.signals:
            raised = model.signal_at(target_of(signal), reply.revision) or Event()
            newer = raised.revision > call.request.requirement.after_revision
            ready = raised.status == Signal.STATUS_READY and newer
            found = (signal.revision, signal.session_id, signal.ready)
            if found != (raised.revision, raised.session_id, ready):
                yield (
                    "G3",
                    f"{who} got a signal of {target_of(signal)} that the log does not bear out",
                )
            if call.method == "Wait" and ready != (reply.result == WaitResponse.RESULT_READY):
                yield "G7", f"{who} got the wrong result for its wait"


def no_publish_overtakes_another(_history, model):
    for target, versions in model.versions.items():
        for earlier, later in itertools.pairwise(versions):
            for opened in model.events_of(later.session.id, Event.KIND_OPENED):
                if opened.revision < earlier.revision:
                    yield "G4", f"session {later.session.id} ignored a change of {target}"


def retries_get_the_first_answer(history, _model):
    first = {}
    for call in sorted(history.calls, key=lambda call: call.end):
        if not call.request_id or call.unsure:
            continue
        earlier = first.get(call.request_id)
        if not earlier:
            if call.reply is not None:
                first[call.request_id] = call
        elif call.request == earlier.request and call.reply != earlier.reply:
            yield "G6", f"{call.method} {call.request_id} got another answer: {call.details}"


def requests_act_once(history, model):
    """Each session has one Write and one Audit, and each load one publish."""
    effects = collections.Counter()
    for session in model.sessions.values():
        if load := model.load_of(session):
            effects[f"OpenSession {session.metadata['request']}"] += 1
            effects[f"the load {load.name}"] += session.state == Session.STATE_PUBLISHED
    for event in model.events:
        if event.kind == Event.KIND_WITHDRAWN:
            effects[f"the withdrawal '{event.details}'"] += 1
        elif event.session_id:
            effects[f"{Event.Kind.Name(event.kind)} of session {event.session_id}"] += 1
    yield from (("G6", f"{what} took effect {n} times") for what, n in effects.items() if n > 1)

    # A revert that no reply names must be of a request that was left in doubt.
    unsure = {call.request_id for call in history.calls if call.method == "Revert" and call.unsure}
    answers = {call.request_id: call.reply.id for call in history.answered("Revert")}
    reverts = {version.session.id for version in model.published() if version.session.reverted_to}
    if len(unasked := reverts - set(answers.values())) > len(unsure - set(answers)):
        yield "G6", f"no request accounts for the reverts {sorted(unasked)}"


def watchers_get_the_log(history, model):
    log = [(response.cursor.revision, response.events) for response in model.log]
    if [revision for revision, _ in log] != list(range(1, len(log) + 1)):
        yield "G7", "the log has a gap"
    seen = collections.defaultdict(list)
    for delivery in history.deliveries:
        seen[delivery.client].append((delivery.response.cursor.revision, delivery.response.events))
    for client, revisions in seen.items():
        for got, expected in itertools.zip_longest(revisions, log):
            if got != expected:
                yield "G7", f"{client} parts from the log at revision {(expected or got)[0]}"
                break


def no_internal_errors(history, _model):
    for call in history.calls:
        if call.error == "INTERNAL" and not call.unsure:
            yield "crash", f"{call.method} {call.request_id}: {call.details}"
