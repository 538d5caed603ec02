package broker

import "time"

// PeerLimit is how long a node that is observed waits for each peer, before it reports that one as Silent.
const PeerLimit = 1500 * time.Millisecond

// Phase is how far a node is from serving clients.
type Phase string

// The phases of a node.
const (
	// Unreachable says nothing about the node.
	Unreachable Phase = "unreachable"
	// Down means that the machine answers and the node's VM does not run.
	Down Phase = "down"
	// Starting means that the VM runs and does not listen yet.
	Starting Phase = "starting"
	// LockedOut means that the VM listens and refuses every known cookie.
	LockedOut Phase = "locked-out"
	// Stopped means that the VM runs without the RabbitMQ application.
	Stopped Phase = "stopped"
	// Paused means stopped by pause_minority or the like, until the partition ends.
	Paused   Phase = "paused"
	Stopping Phase = "stopping"
	Booting  Phase = "booting"
	Running  Phase = "running"

	// Silent is a peer that is connected and does not answer.
	Silent Phase = "silent"
	// Disconnected is a peer with no connection.
	Disconnected Phase = "disconnected"
)

// Answers reports whether the node's VM takes calls.
func (p Phase) Answers() bool {
	return p == Stopped || p == Paused || p == Stopping || p == Booting || p == Running
}

// Store is a metadata store.
type Store string

// The metadata stores.
const (
	Mnesia Store = "mnesia"
	Khepri Store = "khepri"
)

// Observation is one node's own view. What it does not know is zero or nil.
type Observation struct {
	Phase Phase `json:"phase"`
	// Problem says why the node's machine gave no answer.
	Problem error `json:"-"`
	// NoMachine means that the machine is known not to exist, as a container can be.
	NoMachine bool `json:"-"`
	// AnswersAs is the node that runs where this one was expected.
	AnswersAs NodeName `json:"-"`
	// Host is nil when the machine cannot be reached, as when a peer relayed
	// the observation.
	Host *Host `json:"-"`

	Hostname string `json:"hostname"`
	// Incarnation changes with every start of the VM.
	Incarnation string `json:"incarnation"`
	// Uptime is the age of the VM, in seconds.
	Uptime int64 `json:"uptime"`
	// HasCurrentConfig means that no configuration file has changed since the VM started.
	HasCurrentConfig bool `json:"has_current_config"`
	HasData          bool `json:"has_data"`
	// HasNoCopies means that the node has looked for data that was moved aside, and found none.
	HasNoCopies bool `json:"has_no_copies"`
	// NoMessageStore is true of a leaver whose data has been moved aside, though it
	// keeps its metadata store for a last vote.
	NoMessageStore bool `json:"no_message_store"`
	// DataSince is the Unix time of a running node's first boot on its data
	// directory. It outlasts restarts, so it tells a machine from its replacement.
	DataSince *int64 `json:"data_since"`

	Members     Names              `json:"members"`
	Peers       map[NodeName]Phase `json:"peers"`
	Store       Store              `json:"store"`
	ClusterID   string             `json:"cluster_id"`
	ClusterName string             `json:"cluster_name"`
	RAMNodes    Names              `json:"ram_nodes"`
	// Drained lists the members that are marked for maintenance.
	Drained         Names             `json:"drained"`
	PartitionedFrom Names             `json:"partitioned_from"`
	Alarms          []Alarm           `json:"alarms"`
	Listeners       []Listener        `json:"listeners"`
	Tags            map[string]string `json:"tags"`
	CPUCores        int64             `json:"cpu_cores"`

	RunsCoordinator    bool  `json:"runs_coordinator"`
	CoordinatorMembers Names `json:"coordinator_members"`

	Product        string          `json:"product"`
	ProductVersion string          `json:"product_version"`
	Version        string          `json:"version"`
	ErlangVersion  string          `json:"erlang_version"`
	Flags          map[string]Flag `json:"flags"`
	// Permitted are the deprecated features that the node's configuration permits.
	Permitted []Feature `json:"permitted"`
	// Distribution is the VM's -proto_dist, such as inet_tcp or inet6_tls.
	Distribution string    `json:"distribution"`
	Discovery    Discovery `json:"discovery"`
	// PausesInMinority is cluster_partition_handling = pause_minority, which only Mnesia obeys.
	PausesInMinority bool `json:"pauses_in_minority"`

	LiveCookie     Cookie          `json:"live_cookie"`
	CookieOverride *CookieOverride `json:"cookie_override"`

	// Job names the operation that still runs on the node.
	Job string `json:"job"`
	// Lock is the token of the run that holds the cluster's lock here.
	Lock string `json:"lock"`
	// Journal is what an unfinished change noted in the cluster.
	Journal string `json:"journal"`
	// OwesQueues means that queues given up with a node are not declared again yet.
	OwesQueues bool `json:"owes_queues"`
	// Claims names the membership resource that answers for each node.
	Claims map[NodeName]string `json:"claims"`
	// Zones are those that the provider has recorded for the members.
	Zones map[NodeName]string `json:"zones"`
}

// HasDataOf reports whether the node is known to run on the data directory that showed that DataSince.
func (o Observation) HasDataOf(since *int64) bool {
	return o.DataSince != nil && since != nil && *o.DataSince == *since
}

// HasOtherDataThan reports whether it is known to run on another.
func (o Observation) HasOtherDataThan(since *int64) bool {
	return o.DataSince != nil && since != nil && *o.DataSince != *since
}

// Host is what the node's machine shows without asking the VM.
type Host struct {
	CookieFile CookieFile
	// OtherData lists the data directories of other node names.
	OtherData []string
	// Controllable means that there is a way to stop and start the service.
	Controllable bool
	// StopDeletes means that stopping the service would delete its data, as with a
	// container that was started with --rm or keeps it on a tmpfs.
	StopDeletes bool
	// Installed is what the next start would run. A part that cannot be told is empty.
	Installed Release
	// Copies are the directories that the node's data was moved aside to.
	Copies []string
}

// Release is a version of RabbitMQ and the version of Erlang under it.
type Release struct{ RabbitMQ, Erlang string }

// Alarm is a resource alarm on the observed node.
type Alarm struct {
	Type     string `json:"type"`
	Resource string `json:"resource"`
}

// Listener is a port that the observed node serves.
type Listener struct {
	Protocol  string `json:"protocol"`
	Interface string `json:"interface"`
	Port      int64  `json:"port"`
}

// Stability is how settled a feature flag is.
type Stability string

// The stabilities that decisions rest on.
const (
	Stable   Stability = "stable"
	Required Stability = "required"
)

// KhepriFlag moves a cluster's metadata from Mnesia to Khepri.
const KhepriFlag = "khepri_db"

// Flag is a feature flag that the node supports.
type Flag struct {
	Enabled   bool      `json:"enabled"`
	Stability Stability `json:"stability"`
	// Core flags come with the server rather than with a plugin.
	Core bool `json:"core"`
	// DependsOn are the flags that enabling this one enables too.
	DependsOn []string `json:"depends_on"`
}

// Discovery is the node's peer discovery setting.
type Discovery struct {
	// Dynamic backends ask a registry, whose answer the node does not keep.
	Dynamic bool  `json:"dynamic"`
	Nodes   Names `json:"nodes"`
}
