package broker

import (
	"bytes"
	"encoding/json"
)

// Category is a key of RabbitMQ's definitions file.
type Category string

// The categories of definitions.
const (
	Users            Category = "users"
	VHosts           Category = "vhosts"
	Permissions      Category = "permissions"
	TopicPermissions Category = "topic_permissions"
	GlobalParameters Category = "global_parameters"
	Parameters       Category = "parameters"
	Policies         Category = "policies"
	Exchanges        Category = "exchanges"
	Queues           Category = "queues"
	Bindings         Category = "bindings"
)

// Object is a JSON object of the definitions file. It can hold credentials, so it is never printed.
type Object map[string]json.RawMessage

// Text returns a field that is a string, or nothing.
func (o Object) Text(field string) (text string) {
	_ = json.Unmarshal(o[field], &text)
	return text
}

// Is reports whether a field is true.
func (o Object) Is(field string) bool { return bytes.Equal(o[field], []byte("true")) }

// Child returns a field that is an object, or an empty one.
func (o Object) Child(field string) Object {
	child := Object{}
	_ = json.Unmarshal(o[field], &child)
	if child == nil {
		return Object{}
	}
	return child
}

// Definitions are those of a cluster, in RabbitMQ's own format.
type Definitions map[Category][]Object

// Export is what a cluster defines, and what it could define.
type Export struct {
	Definitions   Definitions `json:"definitions"`
	ExchangeTypes []string    `json:"exchange_types"`
	// Components are the kinds of runtime parameter, such as shovel.
	Components []string `json:"components"`
	PolicyKeys []string `json:"policy_keys"`
	// PermitsTransient is about queues that are neither durable nor exclusive.
	PermitsTransient bool `json:"permits_transient"`
	// HasStockGuest means that the user guest has the password that everyone knows.
	HasStockGuest bool `json:"has_stock_guest"`
}

// Entrance is how a migration's source gets in to its target.
type Entrance struct {
	Host string `json:"host"`
	Port int    `json:"port"`
	TLS  bool   `json:"tls"`
	// Certificates are the target's own, which are the only ones that the source accepts.
	Certificates [][]byte `json:"certificates"`
	// MaxMessageSize is the largest body that the target takes, in bytes.
	MaxMessageSize int64 `json:"max_message_size"`
}

// Capacity is what a queue with a length limit can take before it drops or rejects messages.
type Capacity struct {
	// Each is nil where there is no such limit.
	Messages *int64 `json:"messages"`
	Bytes    *int64 `json:"bytes"`
}

// Consignment is a number of messages to move from the head of a queue.
type Consignment struct {
	Queue    QueueID `json:"queue"`
	Messages int64   `json:"messages"`
	// Bytes is the most that the bodies may add up to, or nil.
	Bytes *int64 `json:"bytes"`
}

// Forwarding is a part of a migration that one node of the source does.
type Forwarding struct {
	Entrance     Entrance      `json:"entrance"`
	Password     string        `json:"password"`
	TargetID     string        `json:"target_id"`
	Consignments []Consignment `json:"consignments"`
}

// Forwarded is what became of a consignment.
type Forwarded struct {
	// Messages were confirmed by the target.
	Messages int64  `json:"messages"`
	Failure  string `json:"failure"`
	// NoConnection means that the failure is about the way to the target, and not about the queue.
	NoConnection bool `json:"no_connection"`
}

// Copy is a data directory that no node runs on.
type Copy struct {
	// Node is the one that wrote it.
	Node  NodeName
	Bytes int64
}
