// Package converge is the loop: survey the nodes, plan, take the lock, run the
// first step, and look again. It decides nothing itself, and reaches nodes only
// through Node.
package converge

import (
	"context"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// Short for the two types that nearly every line here has.
type (
	Name  = broker.NodeName
	Names = broker.Names
)

// Node is one RabbitMQ node, real or simulated. Every method is safe for
// concurrent use, and a nil error never proves an effect: the next look does.
type Node interface {
	// Observe tries the hints when the node refuses the cookies on its machine.
	Observe(ctx context.Context, hints ...broker.Cookie) broker.Observation
	// Ping returns when the node's machine answers at all, whatever its VM does.
	Ping(ctx context.Context) error
	Inventory(ctx context.Context, scope broker.InventoryScope) (*broker.Inventory, error)
	Listen(ctx context.Context, distribution string, callers int) (broker.Endpoint, error)
	Probe(ctx context.Context, distribution string, streamPorts map[Name]int) (map[Name]broker.Path, error)
	BootLog(ctx context.Context) string
	// SizeOfCopies returns the bytes in each directory that the node's data was moved aside to.
	SizeOfCopies(ctx context.Context) (map[string]int64, error)
	// Peer returns a node that this one is connected to, reached through it.
	Peer(name Name) Node

	Lock(ctx context.Context, token string, lease time.Duration) (bool, error)
	Renew(ctx context.Context, token string, lease time.Duration) error
	Unlock(ctx context.Context, token string) error

	// These need the node's machine, so a peer cannot carry them.
	StartService(ctx context.Context) error
	StopService(ctx context.Context, phase broker.Phase) error
	SetAside(ctx context.Context) (string, error)
	StageCookie(ctx context.Context, cookie broker.Cookie) error
	InstallCookie(ctx context.Context) error

	SwitchCookie(ctx context.Context, file broker.CookieFile, cookie broker.Cookie) error
	Reconnect(ctx context.Context) error
	StartApp(ctx context.Context) error
	Erase(ctx context.Context, erasure broker.Erasure) (map[Name]string, error)
	Join(ctx context.Context, through Name, ram bool) error
	Remove(ctx context.Context, removal broker.Removal) (string, error)
	MoveReplicas(ctx context.Context, moves []broker.Move) (map[broker.QueueID]string, error)
	MoveQueues(ctx context.Context, transfers []broker.Transfer) (map[broker.QueueID]string, error)
	PromptLeaders(ctx context.Context, leaders map[broker.QueueID]Name) error
	ResizeCoordinator(ctx context.Context, nodes []Name) error
	Recover(ctx context.Context, recovery broker.Recovery) error
	Drain(ctx context.Context) error
	Revive(ctx context.Context) error
	Rebalance(ctx context.Context) error
	MoveLeaders(ctx context.Context, transfers []broker.Transfer) error
	SetRAM(ctx context.Context, ram bool) error
	EnableFlag(ctx context.Context, flag string, consented Names) error
	SetClusterName(ctx context.Context, name string) error
	SetClaims(ctx context.Context, claims map[Name]string) error
	SetZones(ctx context.Context, zones map[Name]string) error
	SetJournal(ctx context.Context, journal string) error
	Finish(ctx context.Context, journal string) error
}
