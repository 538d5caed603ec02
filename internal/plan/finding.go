package plan

import (
	"fmt"
	"slices"
	"strings"
)

// Title heads a finding. Users search for these, so they stay as they are.
type Title string

// The titles. The troubleshooting guide has an entry for each.
const (
	Unreachable       Title = "Node cannot be reached"
	WrongNode         Title = "Node answers under another name"
	LockedOut         Title = "Node refuses every known cookie"
	CannotControl     Title = "No way to stop or start the service"
	InMaintenance     Title = "Node is in maintenance"
	NotChecked        Title = "Node was not checked"
	CannotCheck       Title = "Machines could not be checked"
	StillServes       Title = "Machine still serves clients"
	StillMember       Title = "Machine still belongs to a member"
	StopDeletes       Title = "Stopping would delete the machine"
	GivesUpData       Title = "Consent gives up data"
	KhepriLosesData   Title = "Move to Khepri would lose data"
	CannotRecover     Title = "Node cannot be recovered from"
	CannotLock        Title = "Cluster cannot be locked"
	UnsafeStep        Title = "Planned step is unsafe"
	NotBlank          Title = "Joining would erase data"
	OtherCluster      Title = "Node belongs to another cluster"
	Forgotten         Title = "Node was forgotten and cannot boot"
	WaitsForPeers     Title = "Node waits for its peers"
	OldData           Title = "Data of another node name found"
	Incompatible      Title = "Node cannot join this cluster"
	NoPath            Title = "Nodes cannot reach each other"
	NoRAMNodes        Title = "RAM node is not possible"
	SoleHome          Title = "Queues would be lost with the node"
	MovesData         Title = "Queues move to other nodes"
	NoRoom            Title = "No node can take the queues"
	CameBackBlank     Title = "Node came back without its data"
	AwaitsTurn        Title = "Another machine is being replaced"
	Rediscovery       Title = "Peer discovery may bring the node back"
	Returned          Title = "A removed node is a member again"
	Succeeded         Title = "Another resource holds this membership"
	Split             Title = "Nodes form separate clusters"
	ClusterNotFound   Title = "No node has the cluster's ID"
	Partitioned       Title = "Cluster is partitioned"
	NoMajority        Title = "No majority is running"
	MajorityChange    Title = "Change touches a majority"
	ForcedRecovery    Title = "Recovery may lose data"
	CannotSpare       Title = "Node cannot be spared"
	Unavailable       Title = "Queues pause while their node is away"
	ReplicasBehind    Title = "Replicas have not caught up"
	UnderReplicated   Title = "Queues have too few replicas"
	DominantZone      Title = "One zone can stop the cluster"
	BalanceWaits      Title = "Replicas are not balanced yet"
	Busy              Title = "Another change is running"
	NotShown          Title = "Repair was not in the plan"
	CookieBlocked     Title = "Cookie cannot be changed"
	CookieLeftToJoin  Title = "Cookie is left to the join"
	DataMovedAside    Title = "Data was moved aside"
	StepFailed        Title = "Step did not take effect"
	StaleConsent      Title = "Consent has been used up"
	WouldNotBoot      Title = "Version would not boot"
	UnknownFlag       Title = "Held feature flag is unknown"
	CannotMigrate     Title = "Migration is not possible"
	MessagesRemain    Title = "Messages remain on the source"
	MessagesMove      Title = "Messages move to the target"
	DefinitionsAdded  Title = "Definitions are added to the target"
	DefinitionsDiffer Title = "Definitions differ on the target"
	StaysOnSource     Title = "Not everything is migrated"
	ClientsRemain     Title = "Clients are still on the source"
	Unhealthy         Title = "Node is not healthy"
	Done              Title = "What this apply did"
	OperationsUnknown Title = "Operations are not final"
)

// Finding is a refusal or a warning: the node, what was seen, and the way forward.
type Finding struct {
	Title Title
	// Node is empty when the finding is about the whole cluster.
	Node   Name
	Detail string
}

// IsRecord reports whether the title is about what a change does, which stays true afterwards.
func (t Title) IsRecord() bool {
	return slices.Contains([]Title{OldData, Rediscovery, ForcedRecovery, DataMovedAside, GivesUpData}, t)
}

// IsPassing reports whether the title is about something that an apply waits out.
func (t Title) IsPassing() bool {
	return slices.Contains([]Title{Unreachable, WaitsForPeers, Busy, Partitioned, NoMajority, CannotSpare, CannotControl}, t)
}

// Found makes a finding.
func Found(title Title, node Name, format string, args ...any) Finding {
	return Finding{title, node, fmt.Sprintf(format, args...)}
}

// Bullets lists the first few items, each on a line.
func Bullets(items []string) string {
	const shown = 15
	if len(items) == 0 {
		return " "
	}
	if len(items) > shown {
		items = append(items[:shown:shown], fmt.Sprintf("and %d more", len(items)-shown))
	}
	return "\n  - " + strings.Join(items, "\n  - ") + "\n"
}

// FirstFew is Bullets for a list inside a sentence.
func FirstFew(items []string) string {
	const shown = 5
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}

// Count gives a number with its noun.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Size gives bytes in the largest unit that fits.
func Size(bytes int64) string {
	amount, unit := float64(max(bytes, 0)), "bytes"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if amount >= 1024 {
			amount, unit = amount/1024, larger
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", amount), ".0") + " " + unit
}
