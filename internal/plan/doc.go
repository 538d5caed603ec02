// Package plan decides how to get from the observed nodes to the declared cluster.
// It is pure: the same World and Goal give the same Outcome, with no clock and no I/O.
//
// # How a plan is made
//
// Plan works in three phases. It first lets the cluster settle, since a node that
// is off or cut off cannot be judged; those steps only wait and start. Then every
// guard runs, whatever an earlier one found. Only then is the work ordered, and
// verify holds it against the safety rules once more. The caller runs the first
// step alone and then looks again, so no step relies on the one before it.
//
// # Machines
//
// Terraform destroys a machine before it updates the cluster, so no step can save
// what was on it. CheckMachines therefore stands apart from Plan. It runs at plan
// time, nothing skips it, and what it cannot read is a refusal.
//
// # Handovers
//
// A membership's Delete runs before its machine goes, so it can move the node's
// data first. When the machine is replaced, the Delete also takes the Turn, and
// the next Create gives it up. The lock cannot do that job, since no run holds it
// while Terraform makes a machine. A turn whose node never left counts for nothing.
//
// # Which side survives
//
// Joining erases the joiner, so of several running clusters only one keeps its
// data. It is the one with the ID in state. Before there is an ID, it is the
// seed's, or else the largest one whose survival erases nothing. A blank former
// seed thus joins the others, and never the reverse.
//
// # Recovery
//
// Raft cannot change its members without a majority. With recover_from, the
// metadata store is forced to go on from one node, and then each queue that has
// lost its majority. That cannot be undone, so every loss is worked out first,
// from the survivor's own files if it waits at boot. The other members must be
// known to be gone or blank, or they could form a second cluster with the same ID.
//
// # Glossary
//
//   - member: a node that the cluster lists, whether or not it runs.
//   - side: running nodes that list each other and share a cluster ID.
//   - anchor: the node of a side whose view counts, and that steps go through.
//   - up: a member that runs and is connected to the anchor. Working: up and not drained.
//   - outsider: a declared node that runs outside the cluster, or has no data.
//   - replaced: a member whose name now belongs to a node without its data.
//   - leaver: a node that the goal removes.
//   - heir: a member that stays, and can take what lives on a leaver alone.
//   - blank: erasing the node would lose nothing. Erased: it has no data directory.
//   - group: a Raft group or a stream, which needs a majority of its replicas.
//   - inventory: what a node holds. It is costly, so it is read only on request.
//   - journal: what the next run could not work out again, kept in the cluster.
//   - scope: the nodes that Terraform's plan named.
//   - skipped: a node that this run leaves as it is, because a guard objects.
package plan
