package plan

import "strings"

// Verb is a kind of work, as a plan shows it. Private state holds the first eleven.
type Verb string

// The verbs.
const (
	DoStart             Verb = "start"
	DoJoin              Verb = "join"
	DoRejoin            Verb = "rejoin"
	DoForget            Verb = "forget"
	DoRetire            Verb = "retire"
	DoDrain             Verb = "drain"
	DoSetType           Verb = "set-type"
	DoRepairCoordinator Verb = "repair"
	DoRepairCookie      Verb = "set-cookie"
	DoSetZone           Verb = "set-zone"
	DoFinish            Verb = "finish"
	DoAdopt             Verb = "adopt"
	DoJoinUnlessMember  Verb = "join-unless-member"
	DoJoinUnlessSeed    Verb = "join-unless-seed"
	DoRejoinIfNeeded    Verb = "rejoin-if-needed"
	DoDiscover          Verb = "discover"
	DoForgetUnlisted    Verb = "forget-unlisted"
	DoLeaveDrained      Verb = "leave-drained"
	DoLeaveRetired      Verb = "leave-retired"
	DoResume            Verb = "resume"
	DoHandOver          Verb = "hand-over"
	DoRevive            Verb = "revive"
	DoRestart           Verb = "restart"
	DoRecover           Verb = "recover"
	DoPlace             Verb = "place"
	DoPlaceAny          Verb = "place-any"
	DoRename            Verb = "rename"
	DoEnableFlags       Verb = "enable-flags"
	DoEnableAnyFlags    Verb = "enable-any-flags"
	DoSetCookie         Verb = "new-cookie"
	DoRotateCookie      Verb = "rotate-cookie"
	DoRecordCookie      Verb = "record-cookie"
	GiveUpJoiner        Verb = "give-up-joiner"
	GiveUpLeaver        Verb = "give-up-leaver"
	GiveUpMachine       Verb = "give-up-machine"
	GiveUpInPlace       Verb = "give-up-in-place"
)

const (
	joinSteps   = ": stop it, move its data aside, join it and add replicas"
	rejoinSteps = ": stop it, move its data aside, forget it, join it and add replicas"
	givesUp     = "give up data on {}: "
)

// verbs gives the line of each verb, and whether it permits a reset or a forget.
var verbs = map[Verb]struct {
	line   string
	erases bool
}{
	DoStart:             {"start {}", false},
	DoJoin:              {"join {}" + joinSteps, true},
	DoRejoin:            {"rejoin {}" + rejoinSteps, true},
	DoForget:            {"forget {}: move its replicas to other nodes, stop it and move its data aside", true},
	DoRetire:            {"retire {}: move its queues, messages and replicas to other nodes, stop it and move its data aside", true},
	DoDrain:             {"drain {}: hand over what it leads, and close its clients' connections", false},
	DoSetType:           {"change the node type of {}: stop it and start it", false},
	DoRepairCoordinator: {"restore the stream coordinator on {}", false},
	DoRepairCookie:      {"repair the cookie of {}", false},
	DoFinish:            {"finish an interrupted change: add missing replicas, and declare again the queues that were given up", false},
	DoAdopt:             {"adopt {}", false},
	DoJoinUnlessMember:  {"join {}, unless it is a member" + joinSteps, true},
	DoJoinUnlessSeed:    {"join {}, unless it is the seed or a member" + joinSteps, true},
	DoRejoinIfNeeded:    {"rejoin {}, if it is no longer a member" + rejoinSteps, true},
	DoDiscover:          {"wait for {} to find the cluster: if it has lost a member's data, forget it and have it look again", true},
	DoForgetUnlisted:    {"forget every member that is not in nodes: move its replicas to other nodes, stop it and move its data aside", false},
	DoLeaveDrained:      {"leave the new machine of {} as it is, while it is in maintenance", false},
	DoLeaveRetired:      {"leave the new machine of {} out of the cluster, while it is retired", false},
	DoResume:            {"wait for {} to come back on its volume", false},
	DoHandOver:          {"hand over to {}, if this replaces a membership: wait for the turn, then retire the old node or, on the same volume, drain and stop it", false},
	DoRevive:            {"revive {}", false},
	DoRestart:           {"restart {}: drain it, stop it, start it, and at the end rebalance leaders", false},
	DoRecover:           {"recover from {}, losing what had not reached it", false},
	DoSetZone:           {"record the zone of {}", false},
	DoPlace:             {"place replicas on {}", false},
	DoPlaceAny:          {"balance: move replicas until they are spread over the zones and level on the nodes, and then spread the leaders", false},
	DoRename:            {"set the cluster's name to {}", false},
	DoEnableFlags:       {"enable the feature flags {} (irreversible)", false},
	DoEnableAnyFlags:    {"enable the stable feature flags that every member supports (irreversible)", false},
	DoSetCookie:         {"set the cookie of {}", false},
	DoRotateCookie:      {"rotate the cookie of {}", false},
	DoRecordCookie:      {"record or repair the cookie of {}", false},
	GiveUpJoiner:        {givesUp + "all that it holds or was the only home of; only what is still on its machine is moved aside", true},
	GiveUpLeaver:        {givesUp + "the queues, messages and plugin data that live on it alone; a copy stays only as long as its machine does", true},
	GiveUpMachine:       {givesUp + "the queues, messages and plugin data that live on it alone; its machine is replaced, so no copy is kept", true},
	GiveUpInPlace:       {givesUp + "the messages that a drain, a restart or the move to Khepri drops; no copy is kept", false},
}

// Erases reports whether the verb may reset or forget its node.
func (v Verb) Erases() bool { return verbs[v].erases }

// Operation is one line of a plan. It is about a node, about a value such as a
// name, or about the cluster as a whole.
type Operation struct {
	Verb  Verb
	Node  Name
	Value string
}

func (o Operation) String() string {
	return strings.Replace(verbs[o.Verb].line, "{}", string(o.Node)+o.Value, 1)
}
