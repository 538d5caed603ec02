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
	// Foreign is a plugin's type. Nothing is known of its replicas, so it counts
	// as living on each of its nodes alone.
	Foreign QueueKind = "foreign"
)

// IsReplicated reports whether queues of the kind keep a majority of replicas.
func (k QueueKind) IsReplicated() bool { return k == Quorum || k == Stream }

// Queue is a cluster's record of a queue.
type Queue struct {
	ID   QueueID   `json:"id"`
	Kind QueueKind `json:"kind"`
	// Type names the module of a foreign queue.
	Type string `json:"type"`
	// Nodes are the replicas, or a classic queue's home.
	Nodes Names `json:"nodes"`
	// Asked is the number of replicas that the queue was declared with, or 0.
	Asked int `json:"asked"`
	// Target is the number that RabbitMQ itself grows the queue to, or 0.
	Target        int   `json:"target"`
	Durable       bool  `json:"durable"`
	Exclusive     bool  `json:"exclusive"`
	Mirrors       Names `json:"mirrors"`
	SyncedMirrors Names `json:"synced_mirrors"`
}

func (q Queue) String() string {
	switch q.Kind {
	case Stream:
		return "stream " + q.ID.String()
	case Foreign:
		return q.Type + " queue " + q.ID.String()
	}
	return string(q.Kind) + " queue " + q.ID.String()
}

// ReplicaState is a running replica's use to its group.
type ReplicaState string

// The states of a replica.
const (
	// Offline is also the state of a replica that an inventory does not list.
	Offline ReplicaState = ""
	Leader  ReplicaState = "leader"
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
	// Bytes is the size of a classic queue's messages.
	Bytes int64 `json:"bytes"`
	// Immovable says why a classic queue cannot be given another home, if it cannot.
	Immovable string `json:"immovable"`
	// VHostDown says why a classic queue cannot tell its messages.
	VHostDown bool `json:"vhost_down"`
	// KnowsNoLeader says why a Raft replica is Syncing.
	KnowsNoLeader bool `json:"knows_no_leader"`
	// Members is a Raft leader's own list, which a queue's record can lag.
	Members Names `json:"members"`
	// Uncopied is about how many of a stream's messages a migration has yet to copy, by
	// the ID of its target. It is 0 only if there is none.
	Uncopied map[string]int `json:"uncopied"`
}

// Lacking returns how many of the queue's messages the cluster with that ID does not have.
func (r Replica) Lacking(clusterID string) (messages int, known bool) {
	if uncopied, migrated := r.Uncopied[clusterID]; migrated {
		return uncopied, true
	}
	if r.Messages == nil {
		return 0, false
	}
	return *r.Messages, true
}

// MayBeVolatile reports whether a classic queue holds messages that a restart
// would drop, or runs and does not tell.
func (r Replica) MayBeVolatile() bool {
	return r.Volatile > 0 || r.State != Offline && r.Messages == nil
}

// Definition is a vhost, user, policy, exchange, binding, queue or the like.
type Definition struct {
	Label  []byte `json:"label"`
	Digest uint32 `json:"digest"`
	// Default marks what the node's first boot made.
	Default bool `json:"default"`
}

// LocalData is something other than a queue that one node alone holds, such as
// retained MQTT messages, delayed messages or a plugin's own file.
type LocalData struct {
	// Label reads as an item of a list: `5 retained MQTT messages in vhost "/"`.
	Label string `json:"label"`
	// Volatile data does not outlive a restart.
	Volatile bool `json:"volatile"`
	// LostWithMnesia data does not outlive the move to Khepri.
	LostWithMnesia bool `json:"lost_with_mnesia"`
	// Movable data is handed to a removal's heirs.
	Movable bool `json:"movable"`
}

// Feature is something that a later version of RabbitMQ removes or denies, under RabbitMQ's name for it.
type Feature string

// The features whose use can be seen.
const (
	Mirroring       Feature = "classic_queue_mirroring"
	TransientQueues Feature = "transient_nonexcl_queues"
	MasterLocator   Feature = "queue_master_locator"
	// QueueVersion1 has no name in RabbitMQ.
	QueueVersion1 Feature = "classic_queue_version_1"
)

// Use is a policy or queue that uses a feature.
type Use struct {
	Feature Feature `json:"feature"`
	Label   []byte  `json:"label"`
}

// Room is how many more bytes a node can take before it raises an alarm.
type Room struct {
	Disk   int64 `json:"disk"`
	Memory int64 `json:"memory"`
}

// Inventory is what one node holds. A node that waits at boot gives only Queues,
// EmptyReplicas, Local, LocalPlugins and what it can force.
type Inventory struct {
	// Clients counts the connections of every protocol.
	Clients     int                 `json:"clients"`
	Replicas    map[QueueID]Replica `json:"replicas"`
	Store       Replica             `json:"store"`
	Coordinator Replica             `json:"coordinator"`
	Local       []LocalData         `json:"local"`
	// ReplicatedTables are plugins' Mnesia tables that other members have too.
	ReplicatedTables []LocalData `json:"replicated_tables"`
	// LocalPlugins are the enabled plugins that may keep data on single nodes.
	LocalPlugins []string `json:"local_plugins"`
	// DownVHosts have crashed on this node, or have not started.
	DownVHosts [][]byte `json:"down_vhosts"`
	// ExchangeTypes are those that the node's plugins add.
	ExchangeTypes []string `json:"exchange_types"`
	// Room is nil when the node cannot tell.
	Room *Room `json:"room"`

	// Queues, Deprecated and Definitions are the cluster's, and nil unless asked for.
	Queues      []Queue      `json:"queues"`
	Deprecated  []Use        `json:"deprecated"`
	Definitions []Definition `json:"definitions"`
	// UsedExchangeTypes comes with Definitions, and names the plugin behind each type that an exchange has.
	UsedExchangeTypes map[string]string `json:"used_exchange_types"`

	// EmptyReplicas are the quorum queues and streams that list this node, and of
	// which it has no data. It is nil unless the scope is a recovery's.
	EmptyReplicas []QueueID `json:"empty_replicas"`
	// These say whether this version can go on from a minority of replicas.
	CanForceQueues      bool `json:"can_force_queues"`
	CanForceCoordinator bool `json:"can_force_coordinator"`
}

// InventoryScope asks for the parts that every member of a cluster shares.
type InventoryScope struct {
	Catalog     bool `json:"catalog"`
	Definitions bool `json:"definitions"`
	// Bookmarks reads how far migrations have copied each stream.
	Bookmarks bool `json:"bookmarks"`
	// Recovery also reads a node that waits at boot.
	Recovery bool `json:"recovery"`
}
