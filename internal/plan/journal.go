package plan

import (
	"encoding/json"

	"terraform-provider-rabbitmq/internal/broker"
)

// Journal holds what the next run could not work out again if this one were
// killed. It lives in the cluster, for as long as the change is unfinished.
type Journal struct {
	Growth *Growth `json:"growth,omitempty"`
	Roll   *Roll   `json:"roll,omitempty"`
	Turn   *Turn   `json:"turn,omitempty"`
}

// Growth is a change of membership, and the replicas that it still has to add.
type Growth struct {
	// MinReplicas and Nodes are set only while the change is under way. One that
	// ends while a member is away leaves Had alone behind.
	MinReplicas int `json:"min_replicas"`
	// Nodes are the members that the change takes out, for good or to rejoin.
	Nodes Names `json:"nodes,omitempty"`
	// Had gives the size of each queue that must have more than MinReplicas.
	Had map[broker.QueueID]int `json:"had,omitempty"`
	// Shifts are the replicas that are being placed for balance. Had has the size that each queue ends with.
	Shifts map[broker.QueueID]Shifting `json:"shifts,omitempty"`
}

// Shifting is a replica that comes on To, and replaces that on From unless From is empty.
type Shifting struct {
	From Name `json:"from,omitempty"`
	To   Name `json:"to"`
}

// shed returns the replica that a queue is to lose for balance, if it has another in its place or can get one.
func (g Growth) shed(queue group, free Names) Names {
	shift := g.Shifts[queue.queue.ID]
	if !queue.members.Has(shift.To) && !free.Has(shift.To) {
		return nil
	}
	return queue.members.Where(Names{shift.From}.Has)
}

func (g Growth) isUnderWay() bool { return g.MinReplicas > 0 }

// Roll is a rolling restart.
type Roll struct {
	Token string `json:"token"`
	// Before is each node's incarnation at the start: one with another is done.
	Before map[Name]string `json:"before"`
	// Current is the node that the roll drained, rather than a person.
	Current Name `json:"current,omitempty"`
}

func parseJournal(text string) (Journal, error) {
	var journal Journal
	if text == "" {
		return journal, nil
	}
	err := json.Unmarshal([]byte(text), &journal)
	return journal, err
}

// Encode returns nothing for an empty journal.
func (j Journal) Encode() string {
	if j == (Journal{}) {
		return ""
	}
	encoded, _ := json.Marshal(j) // Strings and integers always encode.
	return string(encoded)
}

func (j Journal) restarting(name Name) bool { return j.Roll != nil && j.Roll.Current == name }

func (j Journal) takesOut(name Name) bool { return j.Growth != nil && j.Growth.Nodes.Has(name) }

func (j Journal) with(roll Roll) Journal {
	j.Roll = &roll
	return j
}
