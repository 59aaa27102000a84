"""What must be gone once the clients have left. The daemons get no help in removing it."""

from faults.history import Violation


def leftovers(cluster, apis):
    found = [thing for storage in cluster.storage.values() for thing in storage.leftovers()]
    found += [f"a waiter on {api.daemon.name}" for api in apis if api.parked()]
    return [Violation("leftover", thing) for thing in found]


def archive_damage(caller):
    reply = caller.call("VerifyArchive")
    damage = [f"{d.object}, needed by {list(d.needed_by)}" for d in reply.damage]
    return [] if reply.intact else [Violation("archive", f"it is damaged: {damage}")]
