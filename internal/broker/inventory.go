package broker

import (
	"encoding/base64"
	"fmt"
	"strings"
)

// QueueID names a queue: its vhost and name in base64, since neither need be UTF-8.
type QueueID string

// NewQueueID names the queue name in vhost.
func NewQueueID(vhost, name string) QueueID {
	encode := base64.StdEncoding.EncodeToString
	return QueueID(encode([]byte(vhost)) + " " + encode([]byte(name)))
}

// Parts returns the vhost and the name.
func (id QueueID) Parts() (vhost, name string) {
	decode := func(text string) string {
		decoded, _ := base64.StdEncoding.DecodeString(text)
		return string(decoded)
	}
	vhost, name, _ = strings.Cut(string(id), " ")
	return decode(vhost), decode(name)
}

func (id QueueID) String() string {
	vhost, name := id.Parts()
	return fmt.Sprintf("%q in vhost %q", name, vhost)
}

// QueueKind is a queue's type.
type QueueKind string

// The queue types.
const (
	Classic QueueKind = "classic"
	Quorum  QueueKind = "quorum"
	Stream  QueueKind = "stream"
)

// Queue is a cluster's record of a queue.
type Queue struct {
	ID   QueueID   `json:"id"`
	Kind QueueKind `json:"kind"`
	// Nodes are the replicas, or a classic queue's home.
	Nodes Names `json:"nodes"`
	// Asked is the number of replicas that the queue was declared with, or 0.
	Asked         int   `json:"asked"`
	Durable       bool  `json:"durable"`
	Exclusive     bool  `json:"exclusive"`
	Mirrors       Names `json:"mirrors"`
	SyncedMirrors Names `json:"synced_mirrors"`
}

func (q Queue) String() string {
	if q.Kind == Stream {
		return "stream " + q.ID.String()
	}
	return string(q.Kind) + " queue " + q.ID.String()
}

// ReplicaState is a running replica's use to its group.
type ReplicaState string

// The states of a replica. One that does not run has the zero state.
const (
	Leader ReplicaState = "leader"
	// Ready replicas vote and have caught up.
	Ready   ReplicaState = "ready"
	Syncing ReplicaState = "syncing"
)

// Serves reports whether the replica counts towards a majority.
func (s ReplicaState) Serves() bool { return s == Leader || s == Ready }

// Replica is the part of a queue or Raft group that runs on one node.
type Replica struct {
	State ReplicaState `json:"state"`
	// Messages is nil when the replica cannot tell.
	Messages *int `json:"messages"`
	// Volatile counts the messages that a restart would drop.
	Volatile int `json:"volatile"`
	// Members is a Raft leader's own list, which a queue's record can lag.
	Members Names `json:"members"`
}

// MayBeVolatile reports whether a classic queue holds messages that a restart
// would drop, or runs and does not tell.
func (r Replica) MayBeVolatile() bool { return r.Volatile > 0 || r.State != "" && r.Messages == nil }

// Definition is a vhost, user, policy, exchange, binding, queue or the like.
type Definition struct {
	Label  []byte `json:"label"`
	Digest uint32 `json:"digest"`
	// Default marks what the node's first boot made.
	Default bool `json:"default"`
}

// Inventory is what one running node holds.
type Inventory struct {
	Clients     int                 `json:"clients"`
	Replicas    map[QueueID]Replica `json:"replicas"`
	Store       Replica             `json:"store"`
	Coordinator Replica             `json:"coordinator"`
	// Queues and Definitions are the cluster's, and nil unless asked for.
	Queues      []Queue      `json:"queues"`
	Definitions []Definition `json:"definitions"`
}

// InventoryScope asks for the parts that every member of a cluster shares.
type InventoryScope struct {
	Catalog     bool `json:"catalog"`
	Definitions bool `json:"definitions"`
}
